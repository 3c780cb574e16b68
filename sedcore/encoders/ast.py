"""The Audio Spectrogram Transformer (Gong, Chung and Glass 2021). A step is a column of patches."""

import warnings

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import ASTFeatureExtractor, ASTModel

from sedcore.encoders.family import (
    SAMPLE_RATE,
    STATES_IN_A_LAYER,
    Family,
    Json,
    kept_layers,
    normalised,
)

HOP, WINDOW = 160, 400  # Kaldi's, in samples
CLASS_TOKENS = 2


class Ast(Family):
    pretrained_class = ASTModel

    def __init__(self, config: Json, preprocessor: Json) -> None:
        super().__init__(config, preprocessor)
        sizes = self.model.config
        shape = {"num_mel_bins": sizes.num_mel_bins, "max_length": sizes.max_length}
        with warnings.catch_warnings(action="ignore"):  # of mel bands narrower than a bin
            self.extractor = ASTFeatureExtractor.from_dict(preprocessor | shape)
        self.step_samples = sizes.time_stride * HOP
        self.most_steps = (sizes.max_length - sizes.patch_size) // sizes.time_stride + 1
        self.overhang = (sizes.patch_size - 1) * HOP + WINDOW - self.step_samples
        states = STATES_IN_A_LAYER + sizes.num_hidden_layers
        self.activations = states * self.model.embeddings.position_embeddings.numel()

    def forward(self, samples: Tensor) -> Tensor:
        steps = samples.shape[1] // self.step_samples
        centred = F.pad(samples, (self.overhang // 2,) * 2)  # each patch on the middle of its step
        with torch.autocast("cpu", enabled=False):
            inputs = self.extractor(
                list(centred.cpu().numpy()), sampling_rate=SAMPLE_RATE, return_tensors="pt"
            )
        spectrograms = inputs["input_values"].to(samples.device)
        layers = self.model(spectrograms, output_hidden_states=True).hidden_states[1:]
        patches = (
            normalised(layers[index][:, CLASS_TOKENS:]) for index in kept_layers(len(layers))
        )
        columns = [layer.unflatten(1, (-1, self.most_steps)).mean(dim=1) for layer in patches]
        return torch.stack(columns, dim=2)[:, :steps]


FAMILY = Ast
