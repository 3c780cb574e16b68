"""Writes a study's files from its results, and hands them to MLflow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sedcore.files import digest, file_digest
from study.ledger.results import Results
from study.ledger.store import Ledger
from study.reporting.best_model import BEST_MODEL, Offer, offer_of
from study.reporting.contents import opening, study_tables, view_of
from study.reporting.csv_files import csv_files
from study.reporting.decodings import other_decoding
from study.reporting.document import Document
from study.reporting.folder import ReportFolder
from study.reporting.formats import DOCUMENTS
from study.reporting.latex import table_files
from study.reporting.markdown import markdown_answer
from study.reporting.view import View
from study.reporting.wording import sentences
from study.tracking.mirror import Mirror


@dataclass(frozen=True, kw_only=True)
class Published:
    results: Results
    document: Document
    """Without its pictures."""
    files: list[Path]
    offer: Offer
    is_running: bool
    tracking_error: str | None = None

    @property
    def best_model(self) -> Path | None:
        return self.results.folder / BEST_MODEL if self.offer.has_model else None


def publish(results: Results, mirror: Mirror) -> Published:
    with results.ledger.publishing(results.manifest.name):
        published = _write(results, view_of(results), is_running=False)
    return _mirrored(published, mirror)


def republish(
    ledger: Ledger, studies: Sequence[str], rows: Sequence[str] = (), *, percent: bool = False
) -> list[Published]:
    """From the ledger alone."""
    for study in studies:
        ledger.manifest(study)  # before the lock makes folders for a mistyped --out
    return [_republish(ledger, study, rows, percent) for study in studies]


def _republish(ledger: Ledger, study: str, rows: Sequence[str], percent: bool) -> Published:
    # Read under the lock, or a study that ends meanwhile would lose its report to an older one.
    with ledger.publishing(study):
        is_running, results = ledger.is_running(study), Results.load(ledger, study)
        published = _write(results, view_of(results, rows, percent=percent), is_running=is_running)
    # A running study fills MLflow itself, and a selection for a paper is not the study's report.
    if is_running or rows or percent:
        return published
    with Mirror(ledger, study) as mirror:
        return _mirrored(published, mirror)


def _mirrored(published: Published, mirror: Mirror) -> Published:
    error = mirror.complete(published.results, published.files, markdown_answer(published.document))
    return replace(published, tracking_error=error)


def _write(results: Results, view: View, *, is_running: bool) -> Published:
    folder, other = ReportFolder(results.ledger, results.folder), other_decoding(results)
    offer, run_rows = offer_of(results, folder, view), results.run_rows()
    document = replace(
        opening(results, other, view, is_running=is_running),
        model=sentences(offer.words, offer.warning),
        tables=study_tables(results, other, view),
    )
    source = _source_of(results, document, run_rows, offer)
    if not folder.is_made_from(source):
        files: dict[str, bytes | str] = {**csv_files(results, run_rows)}
        files |= _documents(document, results, view)
        files |= {BEST_MODEL: offer.content} if offer.content else {}
        folder.replace(files, source, offer.source)
    return Published(
        results=results,
        document=document,
        files=[folder.path / name for name in folder.inventory.files if name != BEST_MODEL],
        offer=offer,
        is_running=is_running,
    )


def _source_of(
    results: Results, document: Document, run_rows: list[dict[str, Any]], offer: Offer
) -> str:
    """Of all that the files are made from. A run's row stands for its curve and evaluations."""
    code = [file_digest(path) for path in sorted(Path(__file__).parent.glob("*.*"))]
    tables = [
        (t.title, t.header, t.body, t.notes, t.caption, t.paper_caption) for t in document.tables
    ]
    words = document.answer, document.cautions, document.model
    comparisons = [comparison.as_row() for comparison in results.comparisons]
    manifest = results.manifest.model_dump_json()
    return digest(code, manifest, run_rows, comparisons, words, tables, offer.source)


def _documents(document: Document, results: Results, view: View) -> dict[str, bytes | str]:
    from study.reporting.page import html_page
    from study.reporting.plots import pictures

    document = replace(document, pictures=pictures(results, view))
    return {
        **{picture.file_name: picture.png for picture in document.pictures},
        **{f"report.{suffix}": write(document) for suffix, write in DOCUMENTS.items()},
        **table_files(document),
        "report.html": html_page(document),
    }
