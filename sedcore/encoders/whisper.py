"""Whisper's encoder (Radford et al. 2022), run on a clip's own length instead of 30 s."""

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import WhisperFeatureExtractor, WhisperModel

from sedcore.encoders.family import STATES_IN_A_LAYER, Family, Json, kept_layers, normalised

POSITIONS_PER_STEP = 4  # of 20 ms


class Whisper(Family):
    pretrained_class = WhisperModel
    part = "encoder"

    def __init__(self, config: Json, preprocessor: Json) -> None:
        super().__init__(config, preprocessor)
        self.extractor = WhisperFeatureExtractor(feature_size=self.model.config.num_mel_bins)
        self.step_samples = POSITIONS_PER_STEP * 2 * self.extractor.hop_length
        self.most_steps = self.model.config.max_source_positions // POSITIONS_PER_STEP
        self.activations = STATES_IN_A_LAYER * self.model.embed_positions.weight.numel()

    def log_mel(self, samples: Tensor) -> Tensor:
        """What transformers' extractor gives, but on the samples' device."""
        size, hop = self.extractor.n_fft, self.extractor.hop_length
        window = torch.hann_window(size, device=samples.device)
        spectrum = torch.stft(samples, size, hop, window=window, return_complex=True).mT[:, :-1]
        power = spectrum.real.square() + spectrum.imag.square()
        with torch.autocast(samples.device.type, enabled=False):
            mel = power @ torch.from_numpy(self.extractor.mel_filters).to(power)
        bels = mel.clamp_(min=1e-10).log10_()
        return (bels.maximum(bels.amax(dim=(1, 2), keepdim=True) - 8).mT + 4) / 4

    def forward(self, samples: Tensor) -> Tensor:
        model = self.model
        hidden = F.gelu(model.conv2(F.gelu(model.conv1(self.log_mel(samples))))).mT.contiguous()
        hidden = hidden + model.embed_positions.weight[: hidden.shape[1]]
        kept, outputs = kept_layers(len(model.layers)), []
        for index, layer in enumerate(model.layers):
            hidden = layer(hidden, None)
            if isinstance(hidden, tuple):  # as in the first releases of transformers 5
                hidden = hidden[0]
            if index in kept:
                outputs.append(normalised(hidden).unflatten(1, (-1, POSITIONS_PER_STEP)).mean(2))
        return torch.stack(outputs, dim=2)


FAMILY = Whisper
