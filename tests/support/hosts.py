"""Machines made of namespaces: each has its own network, processes, /tmp and home."""

import shlex
import subprocess
import sys
from pathlib import Path

from tests.support.studies import ROOT

HOME = "/tmp/home"
GATEWAY = "192.0.2.1"
SSHD = f"""
mount -t tmpfs none /run && mkdir /run/sshd
/usr/sbin/sshd -f /dev/null -h {HOME}/.ssh/sed-study -E /tmp/sshd.log \
    -o StrictModes=no -o PasswordAuthentication=no
"""


class Host:
    def __init__(self, folder, key, *, sees_the_checkout):
        self.tmp, self.home = folder, folder / "home"
        (self.home / ".ssh").mkdir(parents=True)
        for name, suffix in (("sed-study", ""), ("authorized_keys", ".pub")):
            (self.home / ".ssh" / name).write_bytes(Path(f"{key}{suffix}").read_bytes())
            (self.home / ".ssh" / name).chmod(0o600)
        users = Path("/etc/passwd").read_text().splitlines()[1:]
        (folder / "passwd").write_text("\n".join([f"root:x:0:0::{HOME}:/bin/bash", *users, ""]))
        checkout, python = shlex.quote(str(ROOT)), shlex.quote(sys.prefix)
        script = f"""
            set -e
            mount -t tmpfs none /mnt && mkdir /mnt/python /mnt/checkout
            mount --bind {python} /mnt/python
            {f"mount --bind {checkout} /mnt/checkout" if sees_the_checkout else ""}
            mount --bind {shlex.quote(str(folder))} /tmp
            mount --bind /tmp/passwd /etc/passwd
            mkdir -p {checkout} && mount --bind /mnt/checkout {checkout}
            mkdir -p {python} && mount --bind /mnt/python {python}
            ip link set lo up
            {"" if sees_the_checkout else SSHD}
            echo ready
            while :; do sleep 1000; done
        """
        unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        self.process = subprocess.Popen([*unshare, "bash", "-c", script], stdout=subprocess.PIPE)
        assert self.process.stdout.readline() == b"ready\n"

    def command(self, *words):
        spaces = f"/proc/{self.process.pid}/ns"
        enter = [f"--net={spaces}/net", f"--mount={spaces}/mnt", f"--pid={spaces}/pid_for_children"]
        clean = ["-u", "RAY_ADDRESS", "-u", "SED_STUDY_CACHE", "-u", "TMPDIR", f"HOME={HOME}"]
        return ["nsenter", *enter, "env", "-C", str(ROOT), *clean, *map(str, words)]

    def run(self, *words):
        done = subprocess.run(
            self.command(*words),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=400,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def power_off(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


def connect(gateway, hosts):
    """Plugs the hosts, by address, into a bridge on the gateway, which leads nowhere else."""
    gateway.run("sh", "-ec", f"ip link add lan up type bridge; ip addr add {GATEWAY}/24 dev lan")
    for number, (address, host) in enumerate(hosts.items()):
        ends = (
            f"port{number} netns {gateway.process.pid} type veth peer eth netns {host.process.pid}"
        )
        subprocess.run(["ip", "link", "add", *ends.split()], check=True)
        gateway.run("ip", "link", "set", f"port{number}", "up", "master", "lan")
        steps = f"ip link set eth up; ip addr add {address}/24 dev eth"
        host.run("sh", "-ec", f"{steps}; ip route add default via {GATEWAY}")
