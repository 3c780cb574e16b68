import os
import time

import pytest
import ray
import yaml
from ray.autoscaler import sdk
from ray.autoscaler._private.util import prepare_config, validate_config

from study.execution.autoscaler import Autoscaler, Workers
from tests.support.studies import ROOT

FIXED = {"nodes": {"min_workers": 2, "max_workers": 2}}
FROM_ZERO = {
    "head": {"max_workers": 0, "resources": {"CPU": 8}},
    "spot": {"max_workers": 4, "resources": {"CPU": 8, "GPU": 1}},
}


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    """A head, to which a worker is added each time that the study sleeps."""

    class Cluster:
        def __init__(self):
            self.nodes, self.requests, self.said = [{"Alive": True}], [], []
            self.file = tmp_path / "ray_bootstrap_config.yaml"

        def up(self, kinds):
            self.file.write_text(yaml.safe_dump({"available_node_types": kinds}))

    fake = Cluster()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(ray, "nodes", lambda: fake.nodes)
    monkeypatch.setattr(ray, "cluster_resources", lambda: {"CPU": 8})
    monkeypatch.setattr(sdk, "request_resources", lambda bundles: fake.requests.append(bundles))
    monkeypatch.setattr(time, "sleep", lambda _: fake.nodes.append({"Alive": True}))
    return fake


@pytest.mark.parametrize(("file", "least"), [("cluster.yaml", 2), ("examples/cluster-aws.yaml", 0)])
def test_the_cluster_files_follow_rays_schema(file, least):
    config = prepare_config(yaml.safe_load((ROOT / file).read_text()))
    validate_config(config)
    assert config["max_workers"] >= 2
    assert Workers.of(config).least == least


def test_a_study_waits_for_the_workers_of_a_new_cluster(cluster):
    cluster.up(FIXED)
    Autoscaler().wait_for_workers(cluster.said.append)
    assert len(cluster.nodes) == 3
    assert cluster.said == ["Waiting for 2 workers to join the cluster."]


def test_a_worker_that_never_came_holds_up_no_later_study(cluster):
    cluster.up(FIXED)
    os.utime(cluster.file, (0, time.time() - 3600))
    Autoscaler().wait_for_workers(cluster.said.append)
    assert len(cluster.nodes) == 1
    assert cluster.said[0].startswith("Going on without 2 workers that did not join.")


def test_a_cluster_grows_from_zero_and_is_released(cluster):
    cluster.up(FROM_ZERO)
    with Autoscaler() as autoscaler:
        autoscaler.wait_for_workers(cluster.said.append)
        assert len(cluster.nodes) == 2
        for _ in range(2):
            autoscaler.demand({"CPU": 1, "GPU": 0}, 3)
    assert cluster.requests == [[{"CPU": 8, "GPU": 1}], [{"CPU": 1}] * 3, []]
