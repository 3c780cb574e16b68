"""Cards as torch would describe them: no test here needs a real one."""

from types import SimpleNamespace

import pytest
import torch

from sedcore.hardware import best_device, has_kernels
from study.execution import cards
from study.execution.cards import Card, usable_cards
from study.execution.resources import GB, Node
from study.execution.survey import as_offered

BUILT_FOR = ["sm_75", "sm_80", "sm_90", "sm_100", "compute_120"]
V100 = SimpleNamespace(name="Tesla V100", major=7, minor=0, total_memory=16 * GB)
T4 = SimpleNamespace(name="Tesla T4", major=7, minor=5, total_memory=15 * GB)
A10 = SimpleNamespace(name="A10", major=8, minor=6, total_memory=24 * GB)
OLD_DRIVER = RuntimeError("The NVIDIA driver on your system is too old.\nPlease update it.")


@pytest.fixture
def plug_in(monkeypatch):
    def plug_in(*present):
        def properties(device):
            card = present[device if isinstance(device, int) else device.index]
            if isinstance(card, Exception):
                raise card
            return card

        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.delenv("SLURM_JOB_ID", raising=False)
        monkeypatch.setattr(cards, "_has_driver", lambda: True)
        monkeypatch.setattr(cards, "_listed_cards", lambda: len(present))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(present))
        monkeypatch.setattr(torch.cuda, "get_device_properties", properties)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: BUILT_FOR)

    return plug_in


@pytest.mark.parametrize(
    ("capability", "runs"),
    [((7, 0), False), ((7, 5), True), ((8, 9), True), ((11, 0), False), ((13, 0), True)],
)
def test_kernels_serve_their_own_generation_and_ptx_any_later(capability, runs):
    assert has_kernels(BUILT_FOR, *capability) == runs


def test_an_old_card_is_left_out_under_the_name_that_the_user_knows(plug_in, monkeypatch):
    plug_in(V100, T4, A10)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,2,7")
    assert usable_cards(uses_torch=True) == (
        [Card("2", 15 * GB, bfloat16=False), Card("7", 24 * GB, bfloat16=True)],
        [f"GPU 4 is left out: torch {torch.__version__} has no kernels for Tesla V100."],
    )


def test_an_old_driver_leaves_the_cpu(plug_in):
    plug_in(OLD_DRIVER)
    note = "GPU 0 is left out: The NVIDIA driver on your system is too old."
    assert usable_cards(uses_torch=True) == ([], [note])
    assert best_device() == torch.device("cpu")


def test_a_users_program_may_have_a_card_that_our_torch_cannot_use(plug_in):
    plug_in(V100, V100)
    assert usable_cards(uses_torch=False) == ([Card("0"), Card("1")], [])


def test_a_slurm_job_takes_no_card_that_it_was_not_granted(plug_in, monkeypatch):
    plug_in(A10)
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    found, [note] = usable_cards(uses_torch=True)
    assert not found
    assert "Ask with --gpus-per-node" in note


@pytest.mark.parametrize(
    ("usable", "faults", "said"),
    [
        (0, [], "not ones that CUDA can use"),
        (0, ["too old"], "too old"),
        (1, ["too old"], "start Ray with CUDA_VISIBLE_DEVICES"),
    ],
)
def test_a_node_whose_cards_ray_wrongly_offers_keeps_its_cores(usable, faults, said):
    offer = {"CPU": 64.0, "GPU": 2.0, "memory": 100 * GB}
    node, notes = as_offered(offer, Node(128, GB, gpus=usable), faults)
    assert node == Node(64, 100 * GB, gpus=0)
    assert said in notes[-1]
