"""Finds an encoder's files, in a folder or on the Hugging Face hub, which only this contacts."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from sedcore.data.embeddings import Encoder
from sedcore.encoders.family import BEHAVIOUR, FAMILIES, Json
from sedcore.encoders.store import remembered
from sedcore.errors import InputError
from sedcore.files import digest, file_digest, read_text

CONFIG, PREPROCESSOR = "config.json", "preprocessor_config.json"
WEIGHTS = (
    ["model.safetensors", "model.safetensors.index.json", "model-*-of-*.safetensors"],
    ["pytorch_model.bin", "pytorch_model.bin.index.json", "pytorch_model-*-of-*.bin"],
)
"""The forms that weights come in, the preferred one first: whole, or an index and its shards."""


@dataclass(frozen=True)
class Pretrained:
    encoder: Encoder
    folder: Path

    @property
    def identity(self) -> str:
        return digest(self.encoder.revision, BEHAVIOUR)


def find_pretrained(name: str) -> Pretrained:
    """`name` is a folder, or OWNER/MODEL on the hub with an optional @REVISION."""
    require_extra("transformers", f"The encoder {name}")
    if (folder := Path(name).expanduser()).is_dir():
        folder = folder.resolve()
        _check_family(name, folder)
        files = [*folder.glob(CONFIG), *folder.glob(PREPROCESSOR), *_weights(name, folder)]
        revision = remembered(files, lambda: digest([file_digest(file) for file in files]))
        return Pretrained(Encoder(str(folder), revision), folder)
    repository, _, wanted = name.partition("@")
    folder = _downloaded(repository, wanted or None) or _download(repository, wanted or None)
    _check_family(name, folder)
    _weights(name, folder)
    return Pretrained(Encoder(repository, folder.name), folder)


def find_again(encoder: Encoder) -> Pretrained:
    """The very encoder that a model was trained with."""
    if not encoder.is_folder:
        return find_pretrained(f"{encoder.name}@{encoder.revision}")
    if Path(encoder.name).is_dir():
        found = find_pretrained(encoder.name)
        if found.encoder.revision == encoder.revision:
            return found
    raise InputError(
        f"{encoder.name} does not hold the encoder that this model was trained with. "
        "Put it back there or, for predict, name its folder with --encoder."
    )


def require_extra(module: str, what: str) -> None:
    if not find_spec(module):
        raise InputError(f"{what} needs {module}. Run: pip install 'sed-study[pretrained]'")


def read_json(path: Path) -> Json:
    try:
        return dict(json.loads(read_text(path)))
    except (json.JSONDecodeError, TypeError):
        raise InputError(f"{path} is damaged: it holds no JSON object.") from None


def _check_family(name: str, folder: Path) -> None:
    if not (folder / CONFIG).is_file():
        raise InputError(f"The encoder {name} has no {CONFIG}, so it is no model of transformers.")
    if (kind := read_json(folder / CONFIG).get("model_type")) not in FAMILIES:
        raise InputError(
            f"The encoder {name} is of the type '{kind}'. Choose one of the types "
            f"{' or '.join(FAMILIES)}, or bring its embeddings as files (encoder: given)."
        )


def _weights(name: str, folder: Path) -> list[Path]:
    if files := _whole_weights(folder):
        return files
    raise InputError(f"The encoder {name} has no weights, such as {WEIGHTS[0][0]}, in {folder}.")


def _whole_weights(folder: Path) -> list[Path]:
    """None where a download broke off."""
    for whole, index, _ in WEIGHTS:
        files = [folder / whole]
        if (folder / index).is_file():
            shards = set(read_json(folder / index).get("weight_map", {}).values())
            files = [folder / shard for shard in sorted(shards)]
        if files and all(file.is_file() for file in files):
            return files
    return []


def _downloaded(repository: str, revision: str | None) -> Path | None:
    """The copy at hand comes first, so that a new commit on the hub outdates no finished run."""
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        config = try_to_load_from_cache(repository, CONFIG, revision=revision)
    except HFValidationError:
        raise InputError(
            f"The encoder {repository} is neither a folder nor a name like openai/whisper-tiny."
        ) from None
    return (
        Path(config).parent if isinstance(config, str) and _is_whole(Path(config).parent) else None
    )


def _is_whole(folder: Path) -> bool:
    return (folder / PREPROCESSOR).is_file() and bool(_whole_weights(folder))


def _download(repository: str, revision: str | None) -> Path:
    from huggingface_hub import errors, snapshot_download

    def fetch(revision: str | None, files: Sequence[str]) -> Path:
        try:
            return Path(snapshot_download(repository, revision=revision, allow_patterns=[*files]))
        except errors.RevisionNotFoundError:
            raise InputError(f"The encoder {repository} has no revision '{revision}'.") from None
        except errors.RepositoryNotFoundError:
            raise InputError(
                f"The encoder {repository} is neither a folder nor a model that the Hugging Face "
                "hub will hand out. Check the name; for a private model, run: hf auth login"
            ) from None
        except (
            Exception
        ) as error:  # the hub's client, its HTTP library and the disk raise their own
            cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
            raise InputError(
                f"Cannot download the encoder {repository} ({cause}). Run this once where the "
                "Hugging Face hub can be reached, or name a folder that holds the model."
            ) from None

    folder = fetch(revision, [CONFIG, PREPROCESSOR])
    _check_family(repository, folder)  # before gigabytes of the wrong model arrive
    for files in WEIGHTS:
        if not _whole_weights(folder):
            fetch(folder.name, files)
    return folder
