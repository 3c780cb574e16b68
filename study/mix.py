"""The `mix` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sedcore.errors import FieldError, InputError
from sedcore.mixing.settings import ESC_SOURCE, MixSettings
from study.cli import main


def mix(
    bank: Annotated[Path, Argument(help="Holds a folder of isolated sounds for each class.")],
    destination: Annotated[Path, Argument(help="A new folder for the corpus.")],
    background: Annotated[
        list[str] | None,
        Option(help="A folder of the bank to use as background. Default: backgrounds, else noise."),
    ] = None,
    weak: Annotated[int, Option(help="Clips with tags.")] = MixSettings.weak,
    unlabeled: Annotated[int, Option(help="Clips without labels.")] = MixSettings.unlabeled,
    strong: Annotated[int, Option(help="Training clips with times.")] = MixSettings.strong,
    validation: Annotated[int, Option(help="Validation clips.")] = MixSettings.validation,
    test: Annotated[int, Option(help="Test clips.")] = MixSettings.test,
    seconds: Annotated[float, Option(help="The length of a clip.")] = MixSettings.seconds,
    sample_rate: Annotated[int, Option(help="In Hz.")] = MixSettings.sample_rate,
    snr_db: Annotated[
        tuple[float, float], Option(help="Least and most level above the background.")
    ] = MixSettings.snr_db,
    seed: Annotated[int, Option(help="The same seed gives the same corpus.")] = MixSettings.seed,
    source_pattern: Annotated[
        str, Option(help="Finds, in a file's name, the recording that it was cut from.")
    ] = ESC_SOURCE,
) -> None:
    """Mix a labelled corpus of soundscapes from folders of isolated sounds.

    \b
    Example:
      sed-study mix esc10 soundscapes --background rain --background sea_waves
    """
    from sedcore.mixing.bank import read_bank
    from sedcore.mixing.mixer import mix_corpus, refuse_occupied
    from study.terminal import TerminalWatcher, command

    try:
        settings = MixSettings(
            weak=weak,
            unlabeled=unlabeled,
            strong=strong,
            validation=validation,
            test=test,
            seconds=seconds,
            sample_rate=sample_rate,
            snr_db=snr_db,
            seed=seed,
        )
    except FieldError as error:
        raise InputError(f"--{error.field.replace('_', '-')} {error.problem}.") from None
    refuse_occupied(destination)
    watcher = TerminalWatcher()
    events, backgrounds = read_bank(
        bank, sample_rate, background or (), source_pattern, watcher.track
    )
    watcher.fact("Classes", ", ".join(events))
    noise = "generated noise; --background names a folder of recordings"
    watcher.fact("Behind", f"{len(backgrounds)} recordings" if backgrounds else noise)
    mix_corpus(events, backgrounds, destination, settings, watcher.track)
    watcher.fact("Next", command("run", "gl_gamma", "--data", destination, "--preset", "quick"))


if __name__ == "__main__":
    main("mix")
