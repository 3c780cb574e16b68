import re
import shutil

import pytest

from tests.support.studies import call

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("strace"), reason="needs strace"),
]


def test_a_default_run_stays_on_loopback_and_leaves_nothing_behind(tmp_path, monkeypatch):
    """strace ends only once every process that the run started has ended."""
    monkeypatch.delenv("RAY_ADDRESS")
    (home := tmp_path / "home").mkdir()
    calls = "trace=bind,connect,sendto"
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", calls, "-o", tmp_path / "trace"]
    words = ["gl_gamma", "--set", "epochs=1", "--seeds", 2, "--trials", 2]
    call("run", *words, cwd=tmp_path, prefix=strace, HOME=str(home))
    trace = (tmp_path / "trace").read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace))
    assert addresses
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert not [path for path in home.iterdir() if "ray" in path.name]
