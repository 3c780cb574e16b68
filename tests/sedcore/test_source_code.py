import subprocess
import sys
from pathlib import Path

import pytest

from sedcore.source_code import code_digest, own_sources, source_digest


def test_the_digest_follows_the_code_and_not_its_wording(tmp_path):
    def digest_of(text):
        (tmp_path / "module.py").write_text(text)
        return source_digest([tmp_path / "module.py"])

    plain = digest_of("def f(x):\n    return x + 1\n")
    assert (
        digest_of('"""Doc."""\ndef f(x):  # why\n    """More."""\n    return (x\n + 1)\n') == plain
    )
    others = ["x + 0", "x + 2", "x - 1", "1 + x", "x + 1.0", "x + '1'"]
    assert len({plain, *(digest_of(f"def f(x):\n    return {e}\n") for e in others)}) == 7


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("x[:, 1:]", "x[1:, :]"),
        ("x[1:]", "x[:1]"),
        ("f('')", "f(None)"),
        ("{**a, b: c}", "{b: a, **c}"),
        ("'--lr [default: 1]'\nf(__doc__)", "'--lr [default: 2]'\nf(__doc__)"),
        ("f(g(), x)", "f(g(x))"),
        ("def f(*, a=1, b): pass", "def f(*, a, b=1): pass"),
        ("if a:\n  b()\nc()", "if a:\n  b()\n  c()"),
    ],
)
def test_code_of_another_shape_has_another_digest(one, other):
    assert code_digest({Path("a.py"): one.encode()}) != code_digest({Path("a.py"): other.encode()})


def test_a_modules_sources_are_its_own_imports_and_no_libraries(tmp_path):
    (tmp_path / "kit").mkdir()
    (tmp_path / "kit/__init__.py").touch()
    (tmp_path / "kit/parts.py").write_text("from . import more")
    (tmp_path / "kit/more.py").write_text("import sedcore.errors")
    (tmp_path / "unused.py").touch()
    (tmp_path / "my_method.py").write_text("import numpy\nfrom kit.parts import more")
    assert {path.as_posix() for path in own_sources(tmp_path, ["my_method"])} == {
        *("my_method.py", "kit/__init__.py", "kit/parts.py", "kit/more.py"),
    }


def test_training_imports_nothing_that_a_bare_gpu_machine_lacks():
    script = (
        "import sys, sedcore.training.guided, sedcore.training.distillation; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"sed_eval", "soundfile", "soxr", "yaml", "ray", "safetensors"} & set(loaded)
