"""Runs a study on the head of a cluster that `ray up` started, and brings its ledger back."""

import json
import platform
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from sedcore.data.layout import DESCRIPTION
from sedcore.data.listing import list_corpus
from sedcore.errors import InputError
from sedcore.files import digest
from sedcore.yaml_files import read_yaml
from study.errors import StudyError
from study.execution.ray_start import package_folders
from study.execution.runner import Runner
from study.ledger.store import Ledger
from study.reporting.publish import Published, republish

HOME = ".sed-study"
"""Under the login's home on the head. cluster.yaml puts the venv there too."""
SSH_FAILED = 255


@dataclass(frozen=True)
class Head:
    login: str
    ssh: list[str]

    @classmethod
    def of(cls, cluster_file: Path) -> "Head":
        config = read_yaml(cluster_file).content
        if config.get("docker"):
            raise InputError(f"{cluster_file}: --cluster does not reach into Docker containers.")
        from ray.autoscaler.sdk import bootstrap_config, get_head_node_ip

        try:
            with redirect_stdout(sys.stderr):
                auth, address = bootstrap_config(config)["auth"], get_head_node_ip(config)
        except Exception as error:  # each of Ray's providers raises its own kinds
            cause = str(error).partition("\n")[0]
            raise StudyError(
                f"Found no running head for {cluster_file} ({cause}). Run: ray up {cluster_file}"
            ) from None
        options = ["BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=30"]
        options += ["StrictHostKeyChecking=accept-new", "LogLevel=ERROR"]
        if key := auth.get("ssh_private_key"):
            options.append(f'IdentityFile="{Path(key).expanduser()}"')
        if proxy := auth.get("ssh_proxy_command"):
            options.append(f"ProxyCommand={proxy}")
        return cls(f"{auth['ssh_user']}@{address}", ["ssh", *(f"-o{option}" for option in options)])

    def run(self, command: str) -> int:
        """On a terminal of its own, so that the command ends when the connection does."""
        remote = f"bash --login -c {shlex.quote(command)}"
        stdin = None if sys.stdin.isatty() else subprocess.DEVNULL
        status = subprocess.call([*self.ssh, "-tt", self.login, remote], stdin=stdin, stdout=2)
        if status == SSH_FAILED:
            raise StudyError(f"The connection to {self.login} failed. Run the command again.")
        return status

    def copy(self, source: str, target: str, *options: str) -> None:
        """One side begins with a colon, which stands for the head."""
        sides = [self.login + side if side.startswith(":") else side for side in (source, target)]
        command = ["rsync", "--archive", "--rsh", shlex.join(self.ssh), *options, *sides]
        if subprocess.call(command, stdout=2):
            raise StudyError(f"rsync to or from {self.login} failed. Run the command again.")


def run_remotely(runner: Runner, cluster_file: Path, *, dry_run: bool) -> Published | None:
    ledger = Ledger(runner.out, runner.watcher.warn)
    folder = f"{HOME}/work/{digest(platform.node(), str(runner.out.resolve()))}"
    with tempfile.TemporaryDirectory(prefix="sed-") as scratch:
        inputs = Path(scratch)
        arguments = [*_stage_study(runner, inputs), *_stage_data(runner.data, inputs)]
        arguments += ["--out", "../out", "--no-summary", *(["--dry-run"] if dry_run else [])]
        head = Head.of(cluster_file)
        runner.watcher.fact("Sending", f"the study to the cluster's head, {head.login}")
        head.run(f"mkdir -p {folder}/inputs {folder}/out")
        head.copy(f"{inputs}/", f":{folder}/inputs/", "--copy-links", "--delete", "--exclude=*.pyc")

    stored = ["--update", "--exclude=lock", "--exclude=.*", "--include=/ledger/***"]
    stored += ["--include=/models/***", "--exclude=*"]
    here, there = f"{runner.out.resolve()}/", f":{folder}/out/"
    environment = f'PATH="$HOME/{HOME}/venv/bin:$PATH" RAY_ADDRESS=auto'
    environment += "" if sys.stderr.isatty() else " TTY_COMPATIBLE=0"
    with ledger.locked(runner.study.name):
        head.copy(here, there, *stored)
        try:
            status = head.run(
                f"cd {folder}/inputs && {environment} python -m study.run {shlex.join(arguments)}"
            )
        finally:
            head.copy(there, here, *stored)
    if status == 130:
        raise KeyboardInterrupt
    if status:
        raise (InputError if status == 2 else StudyError)("The study stopped on the head.")
    return None if dry_run else republish(ledger, [runner.study.name])[0]


def _link(link: Path, target: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(target.resolve())


def _stage_study(runner: Runner, inputs: Path) -> Sequence[str]:
    """Links the code and the study into `inputs`. Returns the arguments that run it there."""
    study, source = runner.study, runner.study.source
    files = {Path(package.name): package for package in package_folders()}
    files |= {Path(f"{study.name}.yaml"): source.file.path}
    changes = {".".join(map(str, keys)): given.value for keys, given in source.changes.items()}
    changes |= {name: given.value for name, given in source.config_changes.items()}
    if study.saved_members:
        models = {Path(f"teacher-{n}.safetensors"): m for n, m in enumerate(study.saved_members)}
        files |= models
        changes["ensemble.models"] = list(map(str, models))
    for relative, target in files.items():
        _link(inputs / relative, target)
    return [
        f"./{study.name}.yaml",
        f"--preset={source.preset}",
        *(f"--set={key}={json.dumps(value)}" for key, value in changes.items()),
        *([f"--stale={runner.stale}"] if runner.stale else []),
    ]


def _stage_data(data: Path | None, inputs: Path) -> Sequence[str]:
    """A corpus that is not on this machine is taken to be on the head."""
    if data is None or not data.exists():
        return [f"--data={data}"] if data else []
    listing = list_corpus(data)
    root = inputs / "corpus-files" / listing.source.name
    description: dict[str, dict[str, str]] = {}
    for name, split in listing.splits.items():
        for role, path in split.files._asdict().items():
            if path:
                _link(root / f"{name}-{role}", path)
                description.setdefault(name, {})[role] = f"{name}-{role}"
    (root / DESCRIPTION).write_text(json.dumps(description))
    return [f"--data={root.relative_to(inputs)}"]
