"""The `predict` command."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sedcore.errors import InputError, counted
from study.cli import main


def predict(
    model: Annotated[Path, Argument(help="A model file, such as best_model.safetensors.")],
    audio: Annotated[list[Path], Argument(help="Audio files of any length, or folders of them.")],
    decoding: Annotated[
        Literal["published", "tuned"] | None,
        Option(help="Which of the model's decoders. Default: the one that its study compared."),
    ] = None,
    threshold: Annotated[
        float | None, Option(help="One frame threshold for all classes. Lower finds more.")
    ] = None,
    form: Annotated[
        Literal["dcase", "raven", "audacity"],
        Option("--format", help="One table on stdout, or a label file for each recording."),
    ] = "dcase",
    out: Annotated[
        Path | None, Option(help="The folder for Raven's or Audacity's files. Default: detections.")
    ] = None,
    scores: Annotated[
        Path | None, Option(help="Write each file's frame scores into this folder.")
    ] = None,
    plots: Annotated[
        Path | None, Option(help="Draw each file's spectrogram and events into this folder.")
    ] = None,
    module: Annotated[
        str | None, Option("--import", help="The .py file or module of a network of your own.")
    ] = None,
    encoder: Annotated[
        Path | None, Option(help="The folder of the model's encoder, if it has moved.")
    ] = None,
) -> None:
    """Find the events in audio files.

    \b
    Example:
      sed-study predict results/gl_gamma/best_model.safetensors garden.wav > events.tsv
    """
    if out and form == "dcase":
        raise InputError("--out is for --format raven or audacity. Save the table with > FILE.")
    # Read as torch loads. Threads that spin while they wait triple the work beside a busy core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

    from sedcore.data.audio import UnreadableAudioError, named_audio
    from sedcore.data.label_formats import label_file, write_label_file, write_rows
    from sedcore.data.labels import EVENT_COLUMNS, event_rows
    from sedcore.data.names import clip_name

    files, out = named_audio(audio), out or Path("detections")
    if form != "dcase" or scores or plots:
        _refuse_twins(files)
    label_files = {
        name: label_file(out, clip_name(name), form) for name in files if form != "dcase"
    }

    from sedcore.hardware import keep_freed_memory
    from sedcore.model_file import load_detector
    from sedcore.scoring.frame_scores import write_frame_scores
    from study.terminal import TerminalWatcher, say

    if module:
        _import(module)
    keep_freed_memory()
    detector = load_detector(model, encoder_folder=encoder)
    _ = detector.embedder  # a missing encoder is reported before any output
    decoder = detector.choose_decoder(decoding, threshold)
    if form == "dcase":
        write_rows(sys.stdout, [list(EVENT_COLUMNS)])
    unreadable = 0
    named = files.items()
    prints_to_terminal = form == "dcase" and sys.stdout.isatty()
    for name, path in (
        named if prints_to_terminal else TerminalWatcher().track(named, len(files), "Detecting")
    ):
        try:
            found = detector.detect(path, decoder)
        except UnreadableAudioError as error:
            say(str(error))
            unreadable += 1
            continue
        if form == "dcase":
            write_rows(sys.stdout, event_rows(name, found.events))
        else:
            top_hertz = detector.features.sample_rate / 2
            write_label_file(label_files[name], form, found.events, top_hertz)
        if scores:
            write_frame_scores(scores / f"{clip_name(name)}.tsv", found.frame_scores)
        if plots:
            from study.reporting.spectrogram import draw_spectrogram

            draw_spectrogram(plots / f"{clip_name(name)}.png", path, detector.features, found)
    if label_files:
        say(f"Wrote {counted(len(files) - unreadable, 'label file')} into {out}.")
    if unreadable:
        raise InputError(f"{counted(unreadable, 'file')} of {len(files):,} could not be read.")


def _refuse_twins(files: dict[str, Path]) -> None:
    from sedcore.data.names import clip_name

    seen: dict[str, Path] = {}
    for name, path in files.items():
        if (twin := seen.setdefault(clip_name(name), path)) != path:
            raise InputError(f"The outputs for {twin} and {path} would have one name. Rename one.")


def _import(module: str) -> None:
    folder, name = Path.cwd(), module
    if module.endswith(".py"):
        if not (file := Path(module).absolute()).is_file():
            raise InputError(f"--import {module}: no such file.")
        folder = next(parent for parent in file.parents if not (parent / "__init__.py").exists())
        name = ".".join(file.relative_to(folder).with_suffix("").parts)
    sys.path.append(str(folder))
    try:
        import_module(name)
    except ImportError as error:
        advice = " If it lies in another folder, give the path of its .py file." * (name == module)
        raise InputError(f"--import {module}: {error}.{advice}") from None


if __name__ == "__main__":
    main("predict")
