"""The `prepare` command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sedcore.errors import FieldError, InputError
from study.cli import main

SKIPPED_SHOWN = 10


def prepare(
    corpus: Annotated[Path, Argument(help="The corpus's folder, or its YAML file.")],
    preset: Annotated[
        Literal["quick", "paper"], Option(help="Whose features to extract.")
    ] = "paper",
    sample_rate: Annotated[
        int | None, Option(help="In Hz, in place of the preset's: up to 384000.")
    ] = None,
    skipped: Annotated[
        bool, Option("--skipped", help="List every missing or damaged clip, not the first few.")
    ] = False,
) -> None:
    """Check a corpus, print what it holds, and fill the feature cache.

    \b
    Example:
      sed-study prepare my_corpus --preset quick
    """
    from sedcore.data.listing import list_corpus

    listing = list_corpus(corpus)

    from sedcore.data.features import FeatureSettings
    from sedcore.data.loading import load_corpus
    from sedcore.training.config import QUICK_FEATURES
    from study.reporting.corpus_tables import corpus_tables
    from study.terminal import TerminalWatcher, print_tables

    features = FeatureSettings(**QUICK_FEATURES if preset == "quick" else {})
    if sample_rate is not None:
        try:
            features = replace(features, sample_rate=sample_rate)
        except FieldError as error:
            raise InputError(f"--sample-rate {error.problem}.") from None
    loaded = load_corpus(listing, features, TerminalWatcher().track)
    print_tables(corpus_tables(loaded, None if skipped else SKIPPED_SHOWN))


if __name__ == "__main__":
    main("prepare")
