"""What this machine's processor and GPU are good at."""

import ctypes
import os
import platform
import re
import sys
import warnings
from typing import Literal

import torch

Precision = Literal["float32", "bfloat16"]


def best_device() -> torch.device:
    """The first card that torch can use, set to exact arithmetic, or else the CPU."""
    for index in range(torch.cuda.device_count()):
        if not card_fault(index):
            exact_cuda()
            return torch.device("cuda", index)
    return torch.device("cpu")


def card_fault(index: int) -> str | None:
    """Why torch cannot use a card that it counts."""
    try:
        with warnings.catch_warnings(action="ignore"):
            card = torch.cuda.get_device_properties(index)
    except (RuntimeError, AssertionError) as error:  # such as a driver that is too old
        return str(error).strip().partition("\n")[0]
    if torch.version.hip or has_kernels(torch.cuda.get_arch_list(), card.major, card.minor):
        return None
    return f"torch {torch.__version__} has no kernels for {card.name}."


def has_kernels(built_for: list[str], major: int, minor: int) -> bool:
    """Machine code (sm_80) runs on later cards of its generation, PTX (compute_80) on any later."""
    for kind, generation, revision in re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(built_for)):
        is_late_enough = (major, minor) >= (int(generation), int(revision))
        if is_late_enough and (kind == "compute" or major == int(generation)):
            return True
    return False


def exact_cuda() -> None:
    """float32 is float32 and not TF32, and a seed repeats on one kind of card."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = False
    torch.backends.cudnn.deterministic = True
    # A user's layer without a deterministic kernel still runs, and torch names it.
    torch.use_deterministic_algorithms(True, warn_only=True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated bfloat16 is several times slower than float32."""
    if device.type == "cuda":
        return bool(torch.version.hip) or torch.cuda.get_device_properties(device).major >= 8
    features = torch.cpu.get_capabilities()
    return bool(features.get("amx_bf16") or features.get("avx512_bf16"))


def resolve_precision(wanted: str, device: torch.device) -> Precision:
    if wanted == "auto":
        return "bfloat16" if has_bfloat16(device) else "float32"
    return "bfloat16" if wanted == "bfloat16" else "float32"


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=precision == "bfloat16")


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    name = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return f"{name} ({torch.backends.cpu.get_cpu_capability()}), threads: {torch.get_num_threads()}"


def keep_freed_memory() -> None:
    """Stops glibc from handing large blocks back, only to fault them in again a step later."""
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 1 << 30)
