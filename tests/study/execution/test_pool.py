from types import SimpleNamespace

import pytest

from search_spaces.schema import Resources
from study.errors import StudyError
from study.execution import pool as pool_module
from study.execution.pool import Pool
from study.execution.resources import GB, Needs, Node

HEAD = Node(2, 16 * GB, id="head")
WORKER = Node(8, 32 * GB, id="worker")
WITH_CARD = Node(8, 32 * GB, gpus=1, gpu_memory=24 * GB, gpu_bfloat16=True, id="card")


def pool_on(nodes):
    machines = SimpleNamespace(survey=lambda: list(nodes), connect=lambda: None)
    return Pool(machines, Resources(), Needs(GB, GB))


def test_a_pool_follows_the_nodes_that_join():
    pool = pool_on(nodes := [HEAD])
    running = [pool.allocation] * 2
    assert pool.place(running, 5) is None
    nodes.append(WORKER)
    assert (pool.slots, pool.precision, pool.place(running, 5)) == (10, "float32", running[0])
    nodes.append(WITH_CARD)
    assert (pool.slots, pool.precision, pool.place(running, 5).gpus) == (4, "bfloat16", 0.25)


def test_a_study_waits_for_a_lost_card_and_then_says_so(monkeypatch):
    pool = pool_on(nodes := [HEAD, WITH_CARD])
    nodes.pop()
    assert pool.place([], 1) is None
    monkeypatch.setattr(pool_module, "WAIT_FOR_A_NODE_SECONDS", 0)
    with pytest.raises(StudyError, match=r"No node with 1 CPU, 0\.25 of a GPU and 2\.4 GB is left"):
        pool.place([], 1)
