import os
import time

import numpy as np
import pytest

from sedcore.encoders import resolve, with_embeddings
from sedcore.encoders.frozen import Weights
from sedcore.encoders.pretrained import find_pretrained
from sedcore.progress import silently
from study.errors import StudyError
from study.execution.embedding import _in_order, embedded, needs_of
from study.execution.machines import Machines
from tests.support.encoders import random_ast, random_whisper, whisper_tiny


def no_machines():
    raise AssertionError("Ray was asked for")


def assert_every_core_is_free():
    import ray

    on_all_cores = ray.remote(num_cpus=ray.cluster_resources()["CPU"])(lambda: "free")
    assert ray.get(on_all_cores.remote(), timeout=120) == "free"


def test_cached_embeddings_need_no_machines(corpus, tmp_path):
    encoder = resolve(str(random_whisper(tmp_path)), corpus)
    expected = with_embeddings(corpus, encoder).embeddings.vectors

    assert (embedded(corpus, encoder, no_machines, silently).embeddings.vectors == expected).all()


def test_whisper_tiny_needs_its_weights_and_a_batch():
    needs = needs_of(Weights.read(find_pretrained(whisper_tiny())))
    weights, piece = 4 * 8_208_384, 6 * 12 * 1500 * 384

    assert (needs.on_cpu, needs.on_card) == (weights + 4 * piece, weights + 16 * piece)


@pytest.fixture(scope="module")
def machines():
    with Machines({}) as machines:
        machines.connect()
        yield machines


@pytest.mark.slow
def test_workers_give_what_this_process_gives(corpus, machines, tmp_path, monkeypatch):
    encoder, bars = resolve(str(random_ast(tmp_path / "encoder")), corpus), []

    def without_the_folder():
        encoder.folder.rename(tmp_path / "moved")  # as on a node that shares no disk
        return machines

    def track(items, total, description):
        bars.append((description, total))
        return items

    expected = with_embeddings(corpus, encoder).embeddings
    monkeypatch.setenv("SED_STUDY_CACHE", str(tmp_path / "empty"))
    found = embedded(corpus, encoder, without_the_folder, track).embeddings

    assert bars == [("Computing embeddings", sum(map(len, corpus.splits.values())))]
    np.testing.assert_array_equal(found.edges, expected.edges)
    np.testing.assert_allclose(found.vectors, expected.vectors, atol=0.01)
    assert_every_core_is_free()


@pytest.mark.slow
def test_an_interruption_ends_the_workers_and_keeps_the_clips_done(corpus, machines, tmp_path):
    encoder, totals = resolve(str(random_whisper(tmp_path)), corpus), []

    def interrupted_at_40(items, total, description):
        totals.append(total)
        yield from items[:40]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as interruption:  # holds on to every frame
        embedded(corpus, encoder, lambda: machines, interrupted_at_40)
    assert_every_core_is_free()
    del interruption
    with pytest.raises(KeyboardInterrupt):
        with_embeddings(corpus, encoder, interrupted_at_40)

    assert totals[1] == totals[0] - 40


@pytest.mark.slow
def test_a_dead_workers_job_goes_to_another_until_none_is_left(machines):
    import ray

    @ray.remote(num_cpus=0)
    class Worker:
        def load(self, lives):
            self.lives = lives

        def embed(self, job):
            if not self.lives:
                os._exit(1)
            time.sleep(0.02)
            return -job

    def results(*lives):
        workers = [Worker.remote() for _ in lives]
        calls = [worker.load.remote(live) for worker, live in zip(workers, lives, strict=True)]
        ray.get(calls)
        return list(_in_order(dict(zip(calls, workers, strict=True)), iter(range(9))))

    assert results(False, True) == [(job, -job) for job in range(9)]
    with pytest.raises(StudyError, match="Every worker of the encoder died"):
        results(False)
