import shutil
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest
import safetensors.torch

from sedcore.encoders.frozen import Weights
from sedcore.encoders.pretrained import find_again, find_pretrained
from sedcore.errors import InputError
from tests.support.encoders import random_ast, random_whisper

hub = pytest.importorskip("huggingface_hub")
OLD, NEW = "a" * 40, "b" * 40


@pytest.fixture
def empty_hub_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    return tmp_path / "hub"


@pytest.fixture
def served(empty_hub_cache, tmp_path, monkeypatch):
    """A hub with one model, which logs the files that it hands out."""

    class Hub:
        folder, main, sent = random_ast(tmp_path / "served"), OLD, list[str]()

    def snapshot_download(repository, revision, allow_patterns):
        home = empty_hub_cache / f"models--{repository.replace('/', '--')}"
        snapshot = home / "snapshots" / (revision or Hub.main)
        snapshot.mkdir(parents=True, exist_ok=True)
        if not revision:
            (home / "refs").mkdir(exist_ok=True)
            (home / "refs" / "main").write_text(Hub.main)
        for file in sorted(Hub.folder.iterdir()):
            if any(fnmatch(file.name, pattern) for pattern in allow_patterns):
                Hub.sent.append(Path(shutil.copy(file, snapshot)).name)
        return str(snapshot)

    monkeypatch.setattr(hub, "snapshot_download", snapshot_download)
    return Hub


def test_a_downloaded_model_stays_at_its_revision_and_needs_no_hub(served):
    (served.folder / "pytorch_model.bin").touch()
    first = find_pretrained("lab/ast")
    served.main = NEW

    assert find_pretrained("lab/ast") == find_again(first.encoder) == first
    assert first.encoder == ("lab/ast", OLD)
    assert served.sent == ["config.json", "preprocessor_config.json", "model.safetensors"]
    assert find_pretrained(f"lab/ast@{NEW}").identity != first.identity


def test_a_download_that_broke_off_goes_on(served):
    (find_pretrained("lab/ast").folder / "model.safetensors").unlink()

    assert (find_pretrained("lab/ast").folder / "model.safetensors").exists()


def test_another_kind_of_model_is_refused_before_its_weights_are_fetched(served):
    (served.folder / "config.json").write_text('{"model_type": "bert"}')

    with pytest.raises(InputError, match=r"of the type 'bert'. Choose one of the types whisper or"):
        find_pretrained("lab/bert")
    assert "model.safetensors" not in served.sent


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lab/absent", "Cannot download the encoder lab/absent .* or name a folder"),
        ("./models/typo", "./models/typo is neither a folder nor a name like"),
    ],
)
def test_a_model_that_is_not_at_hand_gets_one_message(empty_hub_cache, name, message):
    with pytest.raises(InputError, match=message):
        find_pretrained(name)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)

    with pytest.raises(InputError, match=r"needs transformers. Run: .*sed-study\[pretrained\]"):
        find_pretrained("openai/whisper-tiny")


def test_a_folder_is_known_by_its_content(tmp_path):
    first = find_pretrained(str(random_whisper(tmp_path / "a")))
    moved = (tmp_path / "a").rename(tmp_path / "b")
    followed = first.encoder._replace(name=str(moved))

    assert find_again(followed).identity == first.identity
    random_whisper(moved, seed=1)
    assert find_pretrained(str(moved)).identity != first.identity
    for encoder in (first.encoder, followed):
        with pytest.raises(InputError, match="does not hold the encoder that this model was"):
            find_again(encoder)


def test_sharded_weights_are_the_same_weights(tmp_path):
    folders = random_whisper(tmp_path / "a"), random_whisper(tmp_path / "b", max_shard_size="50KB")
    whole, sharded = (Weights.read(find_pretrained(str(folder))).arrays for folder in folders)

    assert all((sharded[name] == array).all() for name, array in whole.items())
    next(folders[1].glob("model-00001*")).unlink()
    with pytest.raises(InputError, match=r"has no weights, such as model.safetensors"):
        find_pretrained(str(folders[1]))


def test_weights_that_are_missing_or_damaged_are_never_made_up(tmp_path):
    file = random_whisper(tmp_path) / "model.safetensors"
    tensors = safetensors.torch.load(file.read_bytes())
    tensors["encoder.conv2.weight"][0] = float("nan")
    safetensors.torch.save_file(tensors, file)
    with pytest.raises(InputError, match=r"weights that are no numbers, in conv2.weight"):
        Weights.read(find_pretrained(str(tmp_path)))

    del tensors["encoder.conv2.weight"]
    safetensors.torch.save_file(tensors, file)
    with pytest.raises(InputError, match=r"lacks weights, such as encoder.conv2.weight"):
        Weights.read(find_pretrained(str(tmp_path)))
    file.write_bytes(file.read_bytes()[:1000])
    with pytest.raises(InputError, match=r"weights in .* are damaged"):
        Weights.read(find_pretrained(str(tmp_path)))
