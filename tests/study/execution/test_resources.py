import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_spaces.schema import Resources
from sedcore.errors import InputError
from study.execution.resources import GB, Needs, Node, allocate, next_allocation

SMALL, LARGE = Needs(0.01 * GB, 0.01 * GB), Needs(6 * GB, 6 * GB)
FOUR_CARDS = [Node(32, 128 * GB, gpus=4, gpu_memory=24 * GB)]


@given(st.integers(1, 128), st.integers(16, 512), st.floats(0, 6))
def test_runs_fit_the_memory_and_use_most_cores(cpus, gigabytes, needed):
    node = Node(cpus, gigabytes * GB)
    allocation = allocate([node], Resources(), Needs(needed * GB))
    runs = allocation.runs_on(node)
    assert cpus / 2 <= runs * allocation.cpus <= cpus
    assert runs * needed * GB < runs * allocation.memory <= node.memory


def test_small_runs_share_a_card_and_large_ones_do_not():
    nodes = [Node(16, 64 * GB, gpus=2, gpu_memory=12 * GB), Node(8, 32 * GB)]
    assert allocate(nodes, Resources(), SMALL).slots(nodes) == 8
    assert allocate(nodes, Resources(), LARGE).slots(nodes) == 2
    assert allocate(nodes, Resources(gpus=0), SMALL).slots(nodes) == 24


def test_scoring_is_budgeted_where_it_outweighs_a_step():
    """The paper's student peaks at 4.6 GB on 64,000 frames, and a step of 16 clips at less."""
    student = {"activations": 500 * 160 * (64 + 16 + 4), "window": 500, "corpus_bytes": 0}
    needs = Needs.training(batch_size=16, **student)
    assert 4.6 * GB < needs.on_card < 5.5 * GB
    assert needs.on_card == Needs.training(batch_size=0, **student).on_card
    nodes = [Node(16, 64 * GB, gpus=1, gpu_memory=11 * GB)]
    assert allocate(nodes, Resources(), needs).slots(nodes) == 1


def test_needs_add_up_to_the_larger_on_each_device():
    encoder = Needs.encoder(parameters=10**8, activations=10**8)
    assert encoder | Needs(2 * GB, 0) == Needs(2 * GB, 1 * GB)
    assert not (encoder | Needs.program()).is_known


def test_a_card_that_is_too_small_is_avoided_or_refused():
    small = Node(8, 32 * GB, gpus=1, gpu_memory=4 * GB, id="small")
    large = Node(8, 32 * GB, gpus=1, gpu_memory=16 * GB, id="large")
    allocation = allocate([small, large], Resources(), LARGE)
    assert (allocation.runs_on(small), allocation.runs_on(large)) == (0, 2)
    assert allocation.labels == {"ray.io/node-id": "!in(small)"}
    with pytest.raises(InputError, match=r"about 7\.0 GB on a GPU, and the largest has 4\.0 GB"):
        allocate([small], Resources(), LARGE)
    assert allocate([small], Resources(gpus=1), LARGE).slots([small]) == 1


def test_a_program_gets_a_whole_card_and_the_cores_that_come_with_it():
    allocation = allocate(FOUR_CARDS, Resources(), Needs.program())
    assert str(allocation) == "8 CPUs, a GPU and 2.0 GB"
    assert allocate(FOUR_CARDS, Resources(gpus=0.5), Needs.program()).slots(FOUR_CARDS) == 8
    tiny = [Node(2, 1 * GB)]
    assert allocate(tiny, Resources(), Needs.program()).slots(tiny) == 1


def test_bfloat16_needs_every_node_that_trains():
    new, old = Node(4, 16 * GB, cpu_bfloat16=True), Node(4, 16 * GB)
    allocation = allocate([new], Resources(), SMALL)
    assert allocation.has_bfloat16([new, Node(0, GB)])
    assert not allocation.has_bfloat16([new, old])


@pytest.mark.parametrize("wanted", [{"cpus": 5}, {"gpus": 1}, {"memory_gb": 17}])
def test_a_request_that_no_node_meets_fails_at_once(wanted):
    with pytest.raises(InputError, match="which no node has"):
        allocate([Node(4, 16 * GB)] * 2, Resources(**wanted), SMALL)


def put_as_ray_does(job, cards):
    """On the fullest card that has room."""
    roomy = [card for card in cards if sum(held.gpus for held in card) + job.gpus <= 1 + 1e-9]
    assert roomy, "the job would wait, though it was told that there is room"
    max(roomy, key=lambda card: sum(held.gpus for held in card)).append(job)


@given(st.integers(1, 8), st.integers(1, 4), st.integers(1, 40))
def test_no_card_idles_while_another_is_shared(gpus, per_card, jobs):
    nodes = [Node(64, 256 * GB, gpus=gpus, gpu_memory=per_card * 2 * GB)]
    least, running = allocate(nodes, Resources(), Needs(0, GB)), []
    cards = [[] for _ in range(gpus)]
    while len(running) < jobs and (
        job := next_allocation(least, nodes, running, jobs - len(running))
    ):
        put_as_ray_does(job, cards)
        running.append(job)
    assert len(running) == min(jobs, gpus * per_card)
    assert sum(map(bool, cards)) == min(jobs, gpus)


@given(st.integers(1, 4), st.integers(1, 4), st.randoms())
def test_a_job_is_never_promised_more_than_one_card_has_free(gpus, per_card, rng):
    nodes = [Node(64, 256 * GB, gpus=gpus, gpu_memory=per_card * 2 * GB)]
    least, cards = allocate(nodes, Resources(), Needs(0, GB)), [[] for _ in range(gpus)]
    for _ in range(60):
        running = [job for card in cards for job in card]
        job = next_allocation(least, nodes, running, rng.choice([1, 1, 3, 50]))
        if job and rng.random() < 0.6:
            put_as_ray_does(job, cards)
        elif card := rng.choice(cards):
            card.pop()
