import socket

import pytest

from study.execution import slurm
from study.execution.capacity import Capacity, cgroup_limits
from study.execution.machines import Machines
from study.execution.ray_start import running_cluster

JOB = {"SLURM_JOB_ID": "7", "SLURM_JOB_NUM_NODES": "1", "SLURM_JOB_NODELIST": "n1"}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(
    "files",
    [
        {"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "4000\n"},
        {
            "proc/self/cgroup": "0::/slurm/job_7/step_0\n",
            "sys/fs/cgroup/slurm/job_7/step_0/memory.max": "max\n",
            "sys/fs/cgroup/slurm/job_7/memory.max": "4000\n",
            "sys/fs/cgroup/slurm/job_8/memory.max": "1000\n",
        },
        {
            "proc/self/cgroup": "5:cpu:/\n4:memory:/docker/abc\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "4000\n",
        },
    ],
    ids=["container", "nested job", "version 1"],
)
def test_the_memory_limit_is_found_in_any_enclosing_group(tmp_path, files):
    write(tmp_path, files)
    assert list(cgroup_limits(tmp_path)) == [4000]


@pytest.mark.parametrize("memory", ["SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"])
def test_a_job_on_one_node_takes_what_it_was_granted(monkeypatch, memory):
    granted = {"SLURMD_NODENAME": "n1", "SLURM_CPUS_ON_NODE": "1", memory: "500"}
    for name, value in (JOB | granted).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("RAY_ADDRESS")
    here = Capacity.here(uses_torch=False)
    assert here.memory + here.object_store == pytest.approx(500 * 2**20, abs=2)
    machines = Machines({}, uses_torch=False)
    assert machines.is_local
    assert machines.describe() == "SLURM job 7: 1 node, 1 CPU, 0 GPUs"


def test_a_login_node_does_not_train(monkeypatch):
    for name, value in JOB.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("SLURMD_NODENAME", raising=False)
    monkeypatch.delenv("RAY_ADDRESS")
    assert not Machines({}).is_local


def test_a_job_passes_over_another_ray_on_its_node(monkeypatch, tmp_path):
    monkeypatch.delenv("RAY_ADDRESS")
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"127.0.0.1:{other.getsockname()[1]}"
        write(tmp_path, {"ray/ray_current_cluster": address})
        assert running_cluster() == address
        assert running_cluster(in_slurm_job=True) is None


def test_srun_does_not_inherit_the_jobs_own_task_layout():
    variables = {"SLURM_NTASKS_PER_NODE": "8", "SLURM_CPUS_PER_TASK": "2", "SLURM_JOB_ID": "7"}
    assert slurm.without_task_layout(variables) == {"SLURM_JOB_ID": "7"}
