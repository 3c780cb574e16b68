"""The head of a cluster that `ray up` started, over SSH."""

import shlex
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from sedcore.errors import InputError
from sedcore.yaml_files import read_yaml
from study.errors import StudyError

SSH_FAILED = 255
FILES_VANISHED = 24  # rsync's status where a running study has dropped a checkpoint meanwhile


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
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode not in (0, FILES_VANISHED):
            raise StudyError(
                f"rsync to or from {self.login} failed. Run the command again.\n{done.stderr}"
            )
