"""Checks every setting against the data, before Ray starts, and adds up what a job needs."""

from typing import TYPE_CHECKING, cast

from search_spaces.study import Study
from sedcore.errors import InputError
from study.execution.resources import Needs
from study.planning.data import StudyData
from study.planning.ensemble import check_ensemble

if TYPE_CHECKING:
    from trainables.methods.trainer import TrainerMethod


def checked_needs(study: Study, data: StudyData | None) -> Needs:
    needs = Needs()
    if data and study.needs_ensemble:
        check_ensemble(study, data)
    for setting in study.contenders + study.members:
        if setting.is_program or data is None:
            needs |= Needs.program()
            continue
        trainer, config = cast("TrainerMethod", setting.method).trainer, setting.config
        corpus = data.view(config.features)
        if setting.reads.encoder:
            data.encoder(setting.reads.encoder)
        try:
            setting.method.check(config, corpus)
        except InputError as error:
            raise InputError(f"{setting.method.name} cannot train on this data: {error}") from None
        needs |= Needs.training(
            activations=trainer.activations(config, corpus),
            batch_size=config.batch_size,
            window=corpus.window,
            corpus_bytes=corpus.frames.nbytes,
        )
    return needs
