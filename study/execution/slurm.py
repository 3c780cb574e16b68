"""Reading the SLURM job that this process is part of, and reaching its nodes."""

import math
import os
import re
import socket
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_address

MEGABYTE = 2**20
TASK_LAYOUT = re.compile(
    r"(SLURM|SRUN)_(NTASKS.*|NPROCS|(CPUS|TRES|GPUS)_PER_TASK|CPUS_PER_GPU|CPU_BIND.*|DISTRIBUTION)"
)
"""What srun would take over from the job's own request, against our one task a node."""


@dataclass(frozen=True)
class Job:
    id: str
    nodes: int
    node_list: str
    runs_here: bool
    """False in the shell that salloc opens on a login node."""

    @classmethod
    def current(cls) -> "Job | None":
        variables = os.environ
        # An SSH login that was adopted into a job has its id alone, and is confined by cgroups.
        if not {"SLURM_JOB_ID", "SLURM_JOB_NUM_NODES", "SLURM_JOB_NODELIST"} <= variables.keys():
            return None
        return cls(
            variables["SLURM_JOB_ID"],
            int(variables["SLURM_JOB_NUM_NODES"]),
            variables["SLURM_JOB_NODELIST"],
            "SLURMD_NODENAME" in variables,
        )

    @property
    def is_this_machine(self) -> bool:
        return self.nodes == 1 and self.runs_here

    def on_every_node(self) -> list[str]:
        """The start of a command that runs once on each node, with all that the job has there."""
        layout = [f"--nodes={self.nodes}", f"--ntasks={self.nodes}", "--ntasks-per-node=1"]
        share = ["--whole", "--overlap", "--cpu-bind=none", "--mpi=none", "--export=ALL"]
        outlive_a_node = ["--no-kill", "--kill-on-bad-exit=0", "--wait=0"]
        return ["srun", "--job-name=sed-study", "--input=all", *layout, *share, *outlive_a_node]

    def own_address(self) -> str:
        """This machine's address on the network by which SLURM reaches the job's nodes."""
        command = ["scontrol", "show", "node", self.node_list]
        shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        routes = map(address_towards, re.findall(r"NodeAddr=(\S+)", shown))
        return next((own for own in routes if not ip_address(own).is_loopback), "127.0.0.1")


def address_towards(host: str) -> str:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect((host, 9))  # looks the route up, and sends nothing
        return str(probe.getsockname()[0])


def without_task_layout(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if not TASK_LAYOUT.fullmatch(name)}


def granted_memory() -> float:
    """In bytes, on this node. Not every site enforces it, so no cgroup need show it."""

    def number(name: str) -> int:
        return int(os.environ.get(f"SLURM_{name}", 0))

    megabytes = (
        number("MEM_PER_NODE")
        or number("MEM_PER_CPU") * number("CPUS_ON_NODE")
        or number("MEM_PER_GPU") * number("GPUS_ON_NODE")
    )
    return megabytes * MEGABYTE or math.inf
