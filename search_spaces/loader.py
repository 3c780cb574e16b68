"""Reads a study, and refuses whatever would go wrong later, or silently do nothing."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from search_spaces.configs import Given, unknown_field
from search_spaces.schema import MAX_RUNS, Preset, StudySpec
from search_spaces.source import StudySource, read_source
from search_spaces.study import FINALISTS, Study
from sedcore.errors import InputError, nearest
from sedcore.scoring.metrics import METRICS
from sedcore.scoring.psds import SCENARIOS, require_psds


def load_study(
    study: str | Path, preset: Preset, changes: Mapping[str, Given] | None = None
) -> Study:
    source = read_source(study, preset, changes or {})
    loaded = _checked(source)
    for other in loaded.spec.presets.keys() - {preset}:  # so that its typos show today
        _checked(StudySource(source.file, other, {}, {}))
    return loaded


def _checked(source: StudySource) -> Study:
    study = Study(source, source.spec())
    _check_conditions(study)
    _check_names(study)
    _check_shared_fields(study)
    _check_metrics(study)
    _check_programs(study)
    study.pairs(finalists=[])
    study.labels(finalists=[])
    return study


def _check_names(study: Study) -> None:
    spec, place = study.spec, study.source.place
    names = [setting.name for setting in study.named]
    for name in names:
        reserved = re.fullmatch(rf"{FINALISTS}(_\d+)?|trial_\d+", name) and spec.search
        if reserved or names.count(name) > 1:
            raise InputError(f"{place('settings', name)}: the name '{name}' is taken.")
    shown = [("settings", name, name) for name in names]
    for key, name, text in shown + [("labels", *entry) for entry in spec.labels.items()]:
        if not text.strip() or not text.isprintable() or len(text) > 200:
            raise InputError(f"{place(key, name)}: a name takes 1 to 200 printable characters.")
    displayed = [spec.labels.get(name, name) for name in dict.fromkeys([*names, *spec.labels])]
    for name, label in spec.labels.items():
        if displayed.count(label) > 1:
            raise InputError(f"{place('labels', name)}: two settings would be shown as '{label}'.")
    for index, (a, b) in enumerate(spec.comparisons):
        if a == b != FINALISTS:
            raise InputError(f"{place('comparisons', index)}: '{a}' is on both sides.")
    searched = spec.search.trials * spec.search.seeds if spec.search else 0
    if len(names) * spec.seeds + searched > MAX_RUNS:
        raise InputError(f"{place()}: the study has more than {MAX_RUNS:,} runs.")


def _check_shared_fields(study: Study) -> None:
    settings = study.contenders
    for name, given in study.builder.shared.items():
        if not any(setting.method.takes(name) for setting in settings):
            known = {field for setting in settings for field in setting.method.field_types}
            raise unknown_field(name, given, known | set(StudySpec.model_fields))
    for name, given in study.source.config_changes.items():
        takers = [s for s in settings if s.method.takes(name) and name not in s.values]
        if not takers:
            raise InputError(f"{given.place} changes nothing: every setting sets {name}.")
        if all(name in setting.method.ignored_fields(setting.config) for setting in takers):
            raise InputError(
                f"{given.place} changes nothing: no setting of this study reads {name}."
            )


def _check_conditions(study: Study) -> None:
    search, place = study.spec.search, partial(study.source.place, "search", "space")
    if search and not study.space:
        raise InputError(f"{place()}: --set fixes every field, so there is nothing to search.")
    earlier: dict[str, list[Any]] = {}
    for field, dimension in search.space.items() if search else ():
        for name, value in dimension.when.items():
            if value not in earlier.get(name, []):
                raise InputError(
                    f"{place(field, 'when')}: '{name}: {value}' is not a choice of a field "
                    "listed above this one."
                )
        earlier[field] = dimension.choices or []


def _check_metrics(study: Study) -> None:
    """A program may report any metric. Our trainers have ours."""
    spec, place = study.spec, study.source.place
    trainers = [setting for setting in study.contenders + study.members if not setting.is_program]
    named: dict[tuple[str, ...], str] = {("metric",): spec.metric}
    if spec.search and spec.search.metric:
        named["search", "metric"] = spec.search.metric
    for keys, metric in named.items():
        if trainers and metric not in METRICS:
            hint = nearest(metric, METRICS)
            raise InputError(f"{place(*keys)}: unknown metric '{metric}'. {hint}")
        if metric in METRICS and spec.direction == "minimize":
            raise InputError(f"{place('direction')}: a higher {metric} is better, so maximize it.")
    used = {*named.values()}
    for setting in trainers:
        used |= {setting.config.select_by, *setting.config.extra_metrics}
    if trainers and used & SCENARIOS.keys():
        require_psds()


def _check_programs(study: Study) -> None:
    spec, place = study.spec, study.source.place
    programs = [setting.method for setting in study.contenders if setting.is_program]
    if spec.search and spec.search.rungs and any(corner.is_program for corner in study.corners):
        raise InputError(
            f"{place('search', 'rungs')}: rungs need a Trainer, which can stop and go on later."
        )
    if spec.template and not any(getattr(program, "template", None) for program in programs):
        raise InputError(f"{place('template')}: no command has {{config}}, the template's copy.")
    if spec.code and not programs:
        raise InputError(f"{place('code')}: code goes with a command or a function.")
