"""The `predict` command."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sedcore.errors import InputError, counted
from study.cli import main


def predict(
    model: Annotated[Path, Argument(help="A model file, such as best_model.safetensors.")],
    audio: Annotated[list[Path], Argument(help="Audio files of any length, or folders of them.")],
    scores: Annotated[
        Path | None, Option(help="Write each file's frame scores into this folder.")
    ] = None,
    plots: Annotated[
        Path | None, Option(help="Draw each file's spectrogram and events into this folder.")
    ] = None,
    module: Annotated[
        str | None, Option("--import", help="The module that defines a network of your own.")
    ] = None,
) -> None:
    """Print the events found in audio files, as a DCASE table.

    \b
    Example:
      sed-study predict results/gl_gamma/best_model.safetensors garden.wav > events.tsv
    """
    from sedcore.data.audio import UnreadableAudioError, named_audio
    from sedcore.data.labels import EVENT_COLUMNS, clip_name, event_rows, write_rows

    files = named_audio(audio)

    from sedcore.hardware import keep_freed_memory
    from sedcore.model_file import load_detector
    from sedcore.scoring.frame_scores import write_frame_scores
    from study.terminal import TerminalWatcher, say

    if module:
        sys.path.append(str(Path.cwd()))
        try:
            import_module(module)
        except ImportError as error:
            raise InputError(f"--import {module}: {error}.") from None
    keep_freed_memory()
    detector = load_detector(model)
    write_rows(sys.stdout, [list(EVENT_COLUMNS)])
    unreadable = 0
    named = files.items()
    for name, path in (
        named if sys.stdout.isatty() else TerminalWatcher().track(named, len(files), "Detecting")
    ):
        try:
            found = detector.detect(path)
        except UnreadableAudioError as error:
            say(str(error))
            unreadable += 1
            continue
        write_rows(sys.stdout, event_rows(name, found.events))
        if scores:
            write_frame_scores(scores / f"{clip_name(name)}.tsv", found.frame_scores)
        if plots:
            from study.reporting.spectrogram import draw_spectrogram

            draw_spectrogram(plots / f"{clip_name(name)}.png", path, detector.features, found)
    if unreadable:
        raise InputError(f"{counted(unreadable, 'file')} of {len(files):,} could not be read.")


if __name__ == "__main__":
    main("predict")
