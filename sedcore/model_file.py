"""A detector as one safetensors file: the weights, and a JSON header with everything else."""

import json
import pkgutil
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

import sedcore.models
from sedcore.data.features import FeatureSettings
from sedcore.detector import Detector
from sedcore.errors import InputError
from sedcore.hardware import Precision, best_device, has_bfloat16
from sedcore.model_header import FORMAT_VERSION, HEADER_KEY, damaged, encoder_in, read_header
from sedcore.models.network import Network
from sedcore.scoring.decoding import Decoder


def serialise(detector: Detector) -> bytes:
    decoders = {"published": detector.decoder, "tuned": detector.tuned}
    header = {
        "format_version": FORMAT_VERSION,
        "architecture": detector.network.architecture,
        "arguments": detector.network.arguments,
        "classes": detector.decoder.classes,
        "features": asdict(detector.features),
        "window": detector.window,
        "precision": detector.precision,
        "decoders": {name: decoder.as_json() for name, decoder in decoders.items() if decoder},
        "decoding": detector.decoding,
    }
    if detector.encoder:
        header["encoder"] = detector.encoder._asdict()
    weights = {
        name: tensor.to("cpu", copy=True).contiguous()
        for name, tensor in detector.network.state_dict().items()
    }
    return safetensors.torch.save(weights, {HEADER_KEY: json.dumps(header)})


def load_detector(
    path: Path | str,
    device: torch.device | str | None = None,
    *,
    encoder_folder: Path | str | None = None,
) -> Detector:
    """On the GPU if there is one, unless `device` says otherwise.

    `encoder_folder` is the new place of the folder that held the model's encoder in training.
    """
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from None
    detector = deserialise(content, torch.device(device or best_device()), str(path))
    if encoder_folder is None:
        return detector
    if not detector.encoder or not detector.encoder.is_folder:
        raise InputError(f"{path} was not trained with an encoder in a folder, so it takes none.")
    moved = detector.encoder._replace(name=str(Path(encoder_folder).resolve()))
    return replace(detector, encoder=moved)


def deserialise(content: bytes, device: torch.device, name: str = "The model") -> Detector:
    header = read_header(content, name)
    try:
        return _build(header, content, device, name)
    except InputError:
        raise
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError):
        raise damaged(name) from None


def _build(header: dict[str, Any], content: bytes, device: torch.device, name: str) -> Detector:
    network = _network_class(header["architecture"], name)(**header["arguments"])
    network.load_state_dict(safetensors.torch.load(content))
    decoders = {key: Decoder.from_json(data) for key, data in header["decoders"].items()}
    precision: Precision = header["precision"] if has_bfloat16(device) else "float32"
    return Detector(
        network.to(device),
        FeatureSettings(**header["features"]),
        header["window"],
        decoders["published"],
        precision,
        tuned=decoders.get("tuned"),
        decoding=header["decoding"],
        encoder=encoder_in(header),
    )


def _network_class(architecture: str, name: str) -> type[Network]:
    for module in pkgutil.iter_modules(sedcore.models.__path__, "sedcore.models."):
        import_module(module.name)  # defining a network makes it known
    if architecture not in Network.known:
        raise InputError(
            f"{name} holds a network of your own, {architecture}. Import its module first; "
            f"on the command line, add --import {architecture.partition(':')[0]} or its path."
        )
    return Network.known[architecture]
