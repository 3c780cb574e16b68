"""What a run would cost, from a few measured steps."""

from typing import TYPE_CHECKING, Any, NamedTuple

from trainables.worker import ready_device

if TYPE_CHECKING:
    from sedcore.data.corpus import Corpus


class Seconds(NamedTuple):
    training: float
    scoring: float = 0.0
    """Of the finished model."""
    head_start: float = 0.0


def measure(
    threads: int, method: str, config: Any, corpus: "Corpus", device: str | None = None
) -> Seconds:
    """On a worker, or on the named `device` of this process, which is left as it was."""
    import torch

    from sedcore.hardware import keep_freed_memory
    from sedcore.training.methods import trainer_class
    from sedcore.training.timing import estimate_seconds, head_start_seconds, scoring_seconds

    threads_before = torch.get_num_threads()
    keep_freed_memory()
    torch.set_num_threads(threads)
    arguments = trainer_class(method), config, corpus, torch.device(device or ready_device(threads))
    try:
        timers = estimate_seconds, scoring_seconds, head_start_seconds
        return Seconds(*(timer(*arguments) for timer in timers))
    finally:
        torch.set_num_threads(threads_before)
