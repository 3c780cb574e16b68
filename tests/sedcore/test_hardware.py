import subprocess
import sys


def test_cuda_is_set_to_true_float32_and_repeatable_kernels():
    """In a process of its own, since the settings are global."""
    script = """
import torch
from sedcore.hardware import exact_cuda
torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = True
exact_cuda()
cudnn = torch.backends.cudnn
parts = cudnn.conv, cudnn.rnn, torch.backends.cuda.matmul
print("tf32" in [part.fp32_precision for part in parts])
print(cudnn.benchmark, cudnn.deterministic, torch.are_deterministic_algorithms_enabled())
"""
    shown = subprocess.check_output([sys.executable, "-W", "error", "-c", script], text=True)
    assert shown.split() == ["False", "False", "True", "True"]
