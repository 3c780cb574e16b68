"""A detector as one safetensors file: the weights, and a JSON header with everything else."""

import json
from dataclasses import asdict
from pathlib import Path

import safetensors.torch
import torch

import sedcore.models.cnn
import sedcore.models.lstm  # noqa: F401  (defining a network makes it loadable)
from sedcore.data.features import FeatureSettings
from sedcore.detector import Decoder, Detector
from sedcore.errors import InputError
from sedcore.hardware import Precision, best_device, has_bfloat16
from sedcore.models.network import Network

FORMAT_VERSION = 1
HEADER_KEY = "sed-study"


def serialise(detector: Detector) -> bytes:
    header = {
        "format_version": FORMAT_VERSION,
        "architecture": detector.network.architecture,
        "arguments": detector.network.arguments,
        "classes": detector.decoder.classes,
        "median_windows": detector.decoder.median_windows,
        "features": asdict(detector.features),
        "window": detector.window,
        "precision": detector.precision,
    }
    weights = {
        name: tensor.to("cpu", copy=True).contiguous()
        for name, tensor in detector.network.state_dict().items()
    }
    return safetensors.torch.save(weights, {HEADER_KEY: json.dumps(header)})


def load_detector(path: Path | str, device: torch.device | str | None = None) -> Detector:
    """On the GPU if there is one, unless `device` says otherwise."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from None
    return deserialise(content, torch.device(device or best_device()), str(path))


def deserialise(content: bytes, device: torch.device, name: str = "The model") -> Detector:
    try:
        return _build(content, device, name)
    except InputError:
        raise
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError):
        raise InputError(f"{name} is not a sed-study model file, or it is damaged.") from None


def _build(content: bytes, device: torch.device, name: str) -> Detector:
    weights = safetensors.torch.load(content)
    header_size = int.from_bytes(content[:8], "little")
    header = json.loads(json.loads(content[8 : 8 + header_size])["__metadata__"][HEADER_KEY])
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(f"{name} was written by a later sed-study. Upgrade to load it.")
    if (architecture := header["architecture"]) not in Network.known:
        raise InputError(
            f"{name} holds a network of your own, {architecture}. Import its module first; "
            f"on the command line, add --import {architecture.partition(':')[0]}."
        )
    network = Network.known[architecture](**header["arguments"])
    network.load_state_dict(weights)
    features = FeatureSettings(**header["features"])
    decoder = Decoder(
        tuple(header["classes"]), tuple(header["median_windows"]), features.frame_seconds
    )
    precision: Precision = header["precision"] if has_bfloat16(device) else "float32"
    return Detector(network.to(device), features, header["window"], decoder, precision)
