import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from search_spaces.schema import Resources
from sedcore.errors import InputError
from study.execution.resources import GB, Needs, Node, allocate
from tests.support.studies import ROOT

SMALL, LARGE = 10**6, 5 * 10**8


@given(st.integers(1, 128), st.integers(16, 512), st.integers(SMALL, LARGE))
def test_runs_fit_the_memory_and_use_most_cores(cpus, gigabytes, activations):
    node = Node(cpus, gigabytes * GB)
    allocation = allocate([node], Resources(), Needs(12 * activations, 12 * activations))
    runs = allocation.runs_on(node)
    assert cpus / 2 <= runs * allocation.cpus <= cpus
    assert runs * allocation.memory <= node.memory


def test_small_runs_share_a_card_and_large_ones_do_not():
    nodes = [Node(16, 64 * GB, gpus=2, gpu_memory=12 * GB), Node(8, 32 * GB)]
    assert allocate(nodes, Resources(), Needs(SMALL, SMALL)).slots(nodes) == 8
    assert allocate(nodes, Resources(), Needs(12 * LARGE, 12 * LARGE)).slots(nodes) == 2
    assert allocate(nodes, Resources(gpus=0), Needs(SMALL, SMALL)).slots(nodes) == 24


def test_bfloat16_needs_every_node_that_trains():
    new, old = Node(4, 16 * GB, cpu_bfloat16=True), Node(4, 16 * GB)
    allocation = allocate([new], Resources(), Needs(SMALL, SMALL))
    assert allocation.has_bfloat16([new, Node(0, GB)])
    assert not allocation.has_bfloat16([new, old])


@pytest.mark.parametrize("wanted", [{"cpus": 5}, {"gpus": 1}, {"memory_gb": 17}])
def test_a_request_that_no_node_meets_fails_at_once(wanted):
    with pytest.raises(InputError, match="which no node has"):
        allocate([Node(4, 16 * GB)] * 2, Resources(**wanted), Needs(SMALL, SMALL))


@pytest.mark.parametrize("file", ["cluster.yaml", "examples/cluster-aws.yaml"])
def test_the_cluster_files_follow_rays_schema(file):
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(yaml.safe_load((ROOT / file).read_text()))
    validate_config(config)
    assert config["max_workers"] >= 2
