"""A model file's header: all that it holds but the weights. Reading or changing it needs no torch.

A safetensors file is the length of a JSON text, that text, and the weights' bytes.
"""

import json
from collections.abc import Mapping
from typing import Any

from sedcore.data.embeddings import Encoder
from sedcore.errors import InputError
from sedcore.scoring.decoding import Decoder

FORMAT_VERSION = 2
HEADER_KEY = "sed-study"
LENGTH_BYTES = 8


def damaged(name: str) -> InputError:
    return InputError(f"{name} is not a sed-study model file, or it is damaged.")


def read_header(content: bytes, name: str = "The model") -> dict[str, Any]:
    """In the current format, whichever the file has."""
    try:
        header: dict[str, Any] = json.loads(_split(content)[0]["__metadata__"][HEADER_KEY])
        if header["format_version"] == 1:
            header = _from_format_1(header)
        is_later = header["format_version"] > FORMAT_VERSION
    except (KeyError, TypeError, ValueError):
        raise damaged(name) from None
    if is_later:
        raise InputError(f"{name} was written by a later sed-study. Upgrade to load it.")
    return header


def encoder_in(header: Mapping[str, Any]) -> Encoder | None:
    """Whose embeddings the model reads, if it reads any."""
    return Encoder(**header["encoder"]) if "encoder" in header else None


def with_decoders(content: bytes, decoders: Mapping[str, Any], default: str) -> bytes:
    """The same weights, with an assessment's decoders. `predict` uses the `default` one."""
    if default not in decoders:
        raise ValueError(f"the default decoder {default!r} is not among {list(decoders)}")
    in_order = json.loads(json.dumps(dict(decoders), sort_keys=True))
    header = read_header(content) | {"decoders": in_order, "decoding": default}
    index, weights = _split(content)
    index["__metadata__"] = {HEADER_KEY: json.dumps(header)}
    text = json.dumps(index, sort_keys=True, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)  # keeps the weights aligned
    return len(text).to_bytes(LENGTH_BYTES, "little") + text + weights


def _split(content: bytes) -> tuple[dict[str, Any], memoryview]:
    end = LENGTH_BYTES + int.from_bytes(content[:LENGTH_BYTES], "little")
    index, weights = json.loads(content[LENGTH_BYTES:end]), memoryview(content)[end:]
    ends = [index[name]["data_offsets"][1] for name in index if name != "__metadata__"]
    if len(weights) != max(ends, default=0):
        raise ValueError("the weights are cut short")
    return index, weights


def _from_format_1(header: dict[str, Any]) -> dict[str, Any]:
    published = Decoder.published(header["classes"], header.pop("median_windows"))
    decoders = {"published": published.as_json()}
    return header | {"format_version": 2, "decoders": decoders, "decoding": "published"}
