"""Which of this machine's graphics cards jobs can use."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

VISIBLE = "CUDA_VISIBLE_DEVICES"
DEVICE_FILES = ("/dev/nvidiactl", "/dev/kfd")


@dataclass(frozen=True)
class Card:
    id: str
    """As CUDA_VISIBLE_DEVICES names it."""
    memory: float = 0.0
    bfloat16: bool = False


def usable_cards(uses_torch: bool) -> tuple[list[Card], list[str]]:
    """The cards, and a note on each that is left out."""
    if not _has_driver():
        return [], []
    if "SLURM_JOB_ID" in os.environ and VISIBLE not in os.environ:  # SLURM sets it for a grant
        return [], ["The GPUs are left out: the SLURM job has none. Ask with --gpus-per-node."]
    if uses_torch:
        return _torch_cards()
    # A user's program may bring a torch of its own, so ours has no say.
    return list(map(Card, _visible_ids(_listed_cards()))), []


def _has_driver() -> bool:
    """Spares the machines without one the import of torch."""
    return bool(shutil.which("nvidia-smi")) or any(Path(file).exists() for file in DEVICE_FILES)


def _listed_cards() -> int:
    if not shutil.which("nvidia-smi"):
        return 0
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout
    return sum(line.startswith("GPU ") for line in listing.splitlines())


def _visible_ids(count: int) -> list[str]:
    if VISIBLE not in os.environ:
        return list(map(str, range(count)))
    ids = [name.strip() for name in os.environ[VISIBLE].split(",")]
    return [name for name in ids if name not in ("", "-1", "NoDevFiles")][:count]


def _torch_cards() -> tuple[list[Card], list[str]]:
    import torch

    from sedcore.hardware import card_fault, has_bfloat16

    cards, notes = [], []
    ids = _visible_ids(torch.cuda.device_count())
    for index, name in enumerate(ids):
        if fault := card_fault(index):
            notes.append(f"GPU {name} is left out: {fault}")
        else:
            memory = torch.cuda.get_device_properties(index).total_memory
            cards.append(Card(name, memory, has_bfloat16(torch.device("cuda", index))))
    if not ids and _visible_ids(_listed_cards()):
        notes.append(f"The GPUs are left out: torch {torch.__version__} finds none of them.")
    return cards, notes
