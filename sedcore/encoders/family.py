"""What every kind of encoder takes and gives."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any, ClassVar

import torch.nn.functional as F
from torch import Tensor, nn

FAMILIES = {"whisper": "whisper", "audio-spectrogram-transformer": "ast"}
"""For a `model_type` of config.json, the module of this package that defines its `Family`."""

BEHAVIOUR = 1
"""Raise it when the same audio and weights give other embeddings."""

SAMPLE_RATE = 16_000
MOST_LAYERS = 4
STATES_IN_A_LAYER = 12
"""The values that a transformer layer holds at its peak, in units of its input."""

Json = dict[str, Any]


class Family(nn.Module):
    """Maps samples (pieces, steps * step_samples) to (pieces, steps, layers, dims)."""

    pretrained_class: ClassVar[Any]
    """The class of transformers that reads a checkpoint."""
    part: ClassVar[str] = ""
    """The submodule of that class which is the encoder, if not all of it."""

    model: Any
    """That submodule."""
    step_samples: int
    most_steps: int
    """The longest piece that the encoder has positions for."""
    activations: int
    """The values that are alive at once for such a piece."""

    def __init__(self, config: Json, preprocessor: Json) -> None:
        super().__init__()
        whole = self.pretrained_class(self.pretrained_class.config_class.from_dict(config))
        self.model = whole.get_submodule(self.part)


def family_of(config: Json) -> type[Family]:
    module = import_module(f"{__package__}.{FAMILIES[config['model_type']]}")
    family: type[Family] = module.FAMILY
    return family


def kept_layers(count: int) -> Sequence[int]:
    """Evenly spaced, and ending with the last. Neighbouring layers say much the same."""
    kept = min(count, MOST_LAYERS)
    return [(rank + 1) * count // kept - 1 for rank in range(kept)]


def normalised(hidden: Tensor) -> Tensor:
    """Layers differ in scale a hundredfold, which neither a mix of them nor float16 would bear."""
    return F.layer_norm(hidden.float(), hidden.shape[-1:])
