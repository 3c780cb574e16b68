"""Computes the ensemble's predictions and scores on the workers, a member to each."""

import io
from collections.abc import Iterator, Mapping

import numpy as np

from sedcore.assessing import assess_probabilities
from sedcore.data.features import FeatureSettings
from sedcore.files import content_digest
from sedcore.model_header import encoder_in, read_header
from sedcore.training.ensemble import TRAINING, EnsemblePredictions, mean_of
from study.errors import StudyError
from study.execution.dispatch import Dispatcher
from study.execution.pool import Pool
from study.execution.recording import record_scores
from study.execution.watcher import Watcher
from study.planning.ensemble import Ensemble
from study.planning.planner import Planner
from trainables.tasks import member_predictions


def compute_ensemble(
    ensemble: Ensemble,
    parts: tuple[str, ...],
    planner: Planner,
    dispatcher: Dispatcher,
    pool: Pool,
    watcher: Watcher,
) -> None:
    import ray

    study, data = planner.study, planner.data
    assert data is not None
    trainers = [s.method.name for s in study.contenders + study.members if not s.is_program]
    encoders = [member.reads.encoder for member in study.members] or [None] * len(ensemble.models)
    pending = []
    for (path, digest), encoder in zip(ensemble.models, encoders, strict=True):
        if not path.exists() or content_digest(model := path.read_bytes()) != digest:
            raise StudyError(f"{path} changed while the study ran. Run it again.")
        header = read_header(model, str(path))
        features = FeatureSettings(**header["features"])
        corpus = dispatcher.corpus(features, encoder or encoder_in(header))
        arguments = sorted(set(trainers)), model, corpus, parts
        pending.append(pool.submit(member_predictions, *arguments, among=len(ensemble.models)))

    def in_order() -> Iterator[dict[str, EnsemblePredictions]]:
        while pending:
            try:
                yield ray.get(pending.pop(0))
            except ray.exceptions.RayError as error:
                raise StudyError(f"A member of the ensemble could not predict:\n{error}") from None

    mean = mean_of(watcher.track(in_order(), len(pending), "Predicting with the ensemble"))
    if TRAINING in mean:
        planner.ledger.put("ensembles", ensemble.predictions, _files_of(mean[TRAINING]))
    if "validation" in mean:
        found = assess_probabilities(mean, data.view(features), ensemble.metrics)
        keys = ensemble.evaluations
        record_scores(planner.ledger, keys, ensemble.metrics, found.scores, found.decoders)


def _files_of(predictions: EnsemblePredictions) -> dict[str, bytes]:
    np.savez(buffer := io.BytesIO(), tags=predictions.tags, frames=predictions.frames)
    return {"predictions.npz": buffer.getvalue()}


def predictions_in(files: Mapping[str, bytes]) -> EnsemblePredictions:
    with np.load(io.BytesIO(files["predictions.npz"])) as arrays:
        return EnsemblePredictions(arrays["tags"], arrays["frames"])
