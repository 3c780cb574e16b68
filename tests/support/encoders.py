"""Encoders for tests: tiny ones with random weights, and whisper-tiny where it is at hand."""

import pytest
import torch

WHISPER_TINY = "openai/whisper-tiny"
DIMS = 16


def random_whisper(folder, seed=0, **saving):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(seed)
    config = transformers.WhisperConfig(
        d_model=DIMS,
        encoder_layers=2,
        encoder_attention_heads=2,
        encoder_ffn_dim=32,
        decoder_layers=1,
        decoder_attention_heads=2,
        decoder_ffn_dim=8,
        vocab_size=4,
        pad_token_id=0,
        bos_token_id=1,
        eos_token_id=2,
        decoder_start_token_id=3,
        init_std=0.3,
    )
    transformers.WhisperModel(config).save_pretrained(folder, **saving)
    return folder


def random_ast(folder):
    """Saved with its classifier, as the AudioSet checkpoints are."""
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.ASTConfig(
        hidden_size=DIMS,
        num_hidden_layers=6,
        num_attention_heads=2,
        intermediate_size=32,
        num_mel_bins=36,
        max_length=156,
    )
    model = transformers.ASTForAudioClassification(config)
    model.save_pretrained(folder)
    extractor = transformers.ASTFeatureExtractor(num_mel_bins=36, max_length=156, mean=-3, std=2)
    extractor.save_pretrained(folder)
    return folder


def whisper_tiny():
    """Tests never contact the hub."""
    hub = pytest.importorskip("huggingface_hub")
    for file in ("config.json", "preprocessor_config.json", "model.safetensors"):
        if not isinstance(hub.try_to_load_from_cache(WHISPER_TINY, file), str):
            pytest.skip(f"{WHISPER_TINY} is not in the local Hugging Face cache")
    return WHISPER_TINY
