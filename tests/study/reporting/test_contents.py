import json
import re
import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import yaml

from sedcore.errors import InputError
from study.errors import StudyError
from study.ledger.results import Results
from study.ledger.store import Ledger
from study.reporting.plots import _curves, threshold_differences
from study.reporting.publish import publish
from study.reporting.view import View
from study.summary import show_summary
from tests.support.auditing import read_csv
from tests.support.playing import made_up_score, made_up_work, real_work, simulate
from tests.support.studies import SEARCH, TWO_SETTINGS

pytestmark = pytest.mark.usefixtures("without_pictures")

THREE = {
    "settings": {"base": {"quality": 0.4}, "good": {"quality": 0.6}, "wide": {"width": 3}},
    "control": "base",
    "seeds": 4,
}


def table(markdown, title):
    """Its rows, each by heading."""
    section = markdown.partition(f"\n## {title}")[2].partition("\n## ")[0]
    header, _, *rows = (line[2:-2].split(" | ") for line in re.findall(r"(?m)^\|.*", section))
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_every_format_opens_with_the_answer_and_ends_with_search_and_raw_tests(play, report):
    shown = report(play(SEARCH))
    order = [" leads with ", "Verdicts on", "Scores: ", "What each", "Search", "Uncorrected tests"]
    for text in (shown.out, shown.markdown, (shown.folder / "report.html").read_text()):
        places = [text.index(words) for words in order]
        assert places == sorted(places)
        assert re.search(r"trial_\d \(quality=0\.\d+\) leads", text)


def test_scores_are_ranked_with_the_best_in_bold_and_the_control_marked(play, report):
    shown = report(play(THREE))
    rows, runs = table(shown.markdown, "Scores"), read_csv(shown.folder / "runs.csv")
    assert [row["setting"] for row in rows] == ["good", "wide", "base (control)"]
    for heading, column in [
        ("mean ± sd", "tuned_event_f1"),
        ("event F1 at threshold 0.5", "event_f1"),
    ]:
        scores = [float(run[f"test_{column}"]) for run in runs if run["setting"] == "good"]
        assert rows[0][heading] == f"**{np.mean(scores):.3f} ± {np.std(scores, ddof=1):.3f}**"
        assert "*" not in rows[1][heading]


def test_a_setting_is_explained_by_every_field_that_varies(play, report):
    rows = table(report(play(THREE)).markdown, "What each setting is")
    assert rows[1] == {"setting": "wide", "values": "quality=0.5, width=3"}


def test_rows_labels_and_percent_change_no_p_and_no_csv_file(play, report, mirrored):
    played = play(THREE | {"labels": {"good": "Ours, full"}})
    whole = report(played)
    files = {path: path.read_bytes() for path in whole.folder.glob("*.csv")}
    chosen = report(played, "--rows", "base,Ours, full", "--percent")
    [row], before = table(chosen.markdown, "Verdicts"), table(whole.markdown, "Verdicts")[0]
    assert row["corrected p"] == before["corrected p"]
    assert float(row["difference"]) == pytest.approx(100 * float(before["difference"]))
    assert "This shows 1 of 2 comparisons; the correction counts all" in chosen.out
    assert [r["setting"] for r in table(chosen.markdown, "Scores")] == [
        "base (control)",
        "Ours, full",
    ]
    assert "wide" not in chosen.out + (chosen.folder / "report.tex").read_text()
    assert {path: path.read_bytes() for path in whole.folder.glob("*.csv")} == files
    [(_, _, answer)] = mirrored
    assert answer.startswith("“Ours, full” leads with")


def test_a_mistyped_row_is_named(play, report):
    with pytest.raises(
        InputError, match=r"--rows: there is no setting 'god'\. Did you mean 'good'"
    ):
        report(play(THREE), "--rows", "base,god")


def lifted_by_tuning(lift):
    def score(planned, split, metric):
        is_lifted = (planned.slot.setting, metric) == ("poor", "tuned_event_f1")
        return made_up_score(planned, split, metric) + lift * is_lifted

    return partial(made_up_work, score=score)


@pytest.mark.parametrize(
    ("lift", "caution"),
    [
        (0.2, "at threshold 0.5, good against poor would be better instead of inconclusive"),
        (
            0.12,
            r"at threshold 0.5, good against poor would be \+0\.(19|20)\d instead of \+0\.0[78]",
        ),
    ],
)
def test_the_answer_says_when_the_other_decoding_changes_it(play, report, lift, caution):
    shown = report(play(TWO_SETTINGS, work=lifted_by_tuning(lift)))
    assert re.search(f"The decoding matters: {caution}", shown.out)
    assert table(shown.markdown, "Verdicts")[0]["verdict at threshold 0.5"] == "better"


def test_the_other_decoding_is_judged_on_the_seeds_that_a_sequential_study_ran(play, report):
    content = TWO_SETTINGS | {"seeds": 12, "sequential": 6, "metric": "event_f1"}
    [row] = table(report(play(content, work=lifted_by_tuning(0.2))).markdown, "Verdicts")
    assert (row["seeds"], row["verdict"]) == ("6", "better")
    assert row["verdict with tuned thresholds"] == "inconclusive"
    tuned = float(row["difference with tuned thresholds"].replace("−", "-"))
    assert tuned == pytest.approx(float(row["difference"]) - 0.2, abs=0.001)


def test_a_sound_study_gets_no_caution(play, report):
    shown = report(play(TWO_SETTINGS, work=lifted_by_tuning(0.05)))
    assert len(shown.out.partition("\n\n")[0].splitlines()) == 2
    assert "\n- " not in shown.markdown


def test_a_setting_looks_undertrained_if_most_of_its_runs_peak_last(play, report):
    def work(planned, job):
        *early, last = made_up_work(planned, job)
        if planned.slot.seed < {"good": 3, "poor": 2}[planned.slot.setting]:
            last.outcome = replace(last.outcome, best_epoch=last.outcome.curve[-1]["epoch"])
        return [*early, last]

    assert "undertrained: most seeds of good scored" in report(play(TWO_SETTINGS, work=work)).out


def test_pooled_code_and_a_revised_analysis_are_noted_under_the_table(play, report, tmp_path):
    play(TWO_SETTINGS)
    with (tmp_path / "cheap.py").open("a") as code:
        code.write("NEWER = True\n")
    shown = report(play(TWO_SETTINGS | {"seeds": 6, "metric": "event_f1"}, stale="accept"))
    under = shown.out.partition("Verdicts on")[2].partition("Scores: ")[0]
    assert "pool versions of the training code. Older code trained 8 of 12 runs" in under
    assert "revised after results had been shown. First came" in under


def test_a_stopped_trial_never_passes_for_a_whole_one(play, report):
    def score(planned, split, metric):  # a short run scores higher than any whole one
        return made_up_score(planned, split, metric) / 10 + 0.5 * bool(planned.until)

    search = SEARCH["search"] | {"rungs": [2], "round_size": 4}
    content = SEARCH | {"search": search, "config": {"epochs": 6}}
    shown = report(play(content, work=partial(made_up_work, score=score)))
    outcomes = [row["outcome"] for row in table(shown.markdown, "Search")]
    assert outcomes == ["finalist", *["stopped at epoch 2"] * 3]
    assert "not comparable" in shown.out
    shown = report(play(content, work=partial(made_up_work, score=score), search__confirm=2))
    assert table(shown.markdown, "Search")[1]["outcome"] == "finalist, stopped at epoch 2"


def test_a_failed_run_shows_in_the_report_and_fails_the_command(play, report):
    played = play(TWO_SETTINGS | {"settings": {"good": {"failing_seed": 1}, "poor": {}}})
    with pytest.raises(StudyError, match=r"(?s)lacks 1 run\..*this seed is cursed"):
        report(played)
    markdown = (played.results.folder / "report.md").read_text()
    assert "unfinished, with 7 of 8 runs done" in markdown
    assert table(markdown, "Verdicts")[0]["seeds"] == "3 of 4, 4"


def test_when_no_run_has_finished_the_failure_is_all_that_is_printed(play, capsys):
    def work(planned, job):
        raise RuntimeError("a typo")

    published = publish(play(TWO_SETTINGS, work=work).results, Mock())
    with pytest.raises(StudyError, match=r"^No run has finished. The first failure:\n.*a typo\n"):
        show_summary(published)
    assert capsys.readouterr().out == ""
    markdown = (published.results.folder / "report.md").read_text()
    assert "The first failure: RuntimeError: a typo" in markdown
    assert "|" not in markdown


def paper_caption(shown, name):
    return re.search(r"\\caption\[\]\{(.*)\}", (shown.folder / f"table-{name}.tex").read_text())[1]


def test_the_crossed_test_is_named_and_one_comparison_is_not_corrected(play, report):
    shown = report(play(TWO_SETTINGS))
    assert "Two-sided Obuchowski–Rockette–Hillis test over seeds and recordings: " in shown.out
    assert "Holm" not in shown.out
    assert "corrected p" not in shown.out
    assert paper_caption(shown, "verdicts") == (
        "Verdicts on tuned test event F1. Differences are the first setting minus the second. "
        r"Two{-}sided Obuchowski--Rockette--Hillis test over seeds and recordings at $\alpha$ = "
        "0.05. Data: tiny, test split (12 clips)."
    )


def test_a_papers_caption_keeps_the_revision_and_gives_the_margin_a_unit(play, report):
    content = THREE | {"settings": THREE["settings"] | {"wide": {"quality": 0.4001}}}
    play(content)
    caption = paper_caption(report(play(content, seeds=5, margin=0.3), "--percent"), "verdicts")
    assert "Holm's correction over 4 tests" in caption
    assert "revised after results were seen" in caption
    assert "less than 30 percentage points." in caption


@pytest.mark.parametrize(
    ("metric", "is_fixed"), [("segment_f1", True), ("tagging_f1", True), ("tuned_event_f1", False)]
)
def test_a_fixed_threshold_is_stated(play, report, metric, is_fixed):
    shown, words = report(play(TWO_SETTINGS, metric=metric)), "scored at the fixed threshold 0.5"
    assert shown.out.count(words) == 2 * is_fixed  # under the verdicts and the scores
    assert (words in paper_caption(shown, "scores")) == is_fixed


def test_one_validation_makes_no_curve(play):
    assert not list(_curves(play(TWO_SETTINGS | {"config": {"epochs": 1}}).results, View()))


def test_the_ensemble_has_a_row_and_no_rank(tmp_path, corpus_folder, report):
    played = simulate("distill_ablation", corpus_folder, tmp_path, seeds=2)
    last = table(report(played).markdown, "Scores")[-1]
    assert (last["setting"], last["mean ± sd"]) == ("teacher (mean of 6 models)", "0.500")
    assert "teacher (" not in report(played, "--rows", "vanilla_kd").markdown
    assert "teacher (" in report(played, "--rows", "vanilla_kd,teacher").markdown


def test_the_threshold_picture_shows_each_seeds_difference(play):
    results = play(TWO_SETTINGS).results
    [samples] = threshold_differences(results, View()).values()
    good, poor = (
        [row["test_event_f1"] for row in results.run_rows()[at : at + 4]] for at in (0, 4)
    )
    # The made-up sweep is the score at 0.5, times 1 - (threshold - 0.5) ** 2.
    assert [*samples[0.1].scores.values()] == pytest.approx(0.84 * np.subtract(good, poor))


def test_a_program_with_a_tiny_loss_of_its_own(tmp_path, report):
    scores = json.dumps({"val_loss": "X", "test_loss": "X"}).replace('"X"', "x")
    (tmp_path / "train.py").write_text(
        "import json, sys\n"
        "x = float(sys.argv[2]) * (1 + int(sys.argv[3]) / 100)\n"
        f"json.dump({scores}, open(sys.argv[1] + '/scores.json', 'w'))\n"
    )
    content = {
        "command": [sys.executable, "-S", "train.py", "{folder}", "{x}", "{seed}"],
        "settings": {"high": {"x": 0.0004}, "low": {"x": 0.0002}},
        "metric": "loss",
        "direction": "minimize",
        "seeds": 3,
    }
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(content))
    shown = report(simulate(tmp_path / "mine.yaml", None, tmp_path / "out", work=real_work))
    best, _ = table(shown.markdown, "Scores")
    assert list(best.values())[:3] == ["low", "3", "**0.000202 ± 0.000002**"]
    assert len(best) == 4
    assert read_csv(shown.folder / "settings.csv")[1]["best"] == "0.0002"
    assert re.search(r"seed 0 of low .* Its files are in program-runs/", shown.err)
    assert not {"classes.csv", "best_model.safetensors"} & {p.name for p in shown.folder.iterdir()}


def test_format_1_reports_the_scores_that_it_had(tmp_path, report):
    stored = shutil.copytree(Path(__file__).parents[2] / "stored/format_1", tmp_path / "old")
    shown = report(SimpleNamespace(results=Results.load(Ledger(stored), "sample")))
    means = {row["setting"]: row["mean ± sd"] for row in table(shown.markdown, "Scores")}
    # By hand, from runs_then.csv.
    assert means == {"control": "**0.403 ± 0.054**", "trial_1": "0.293 ± 0.132"}
    assert table(shown.markdown, "Verdicts")[0]["verdict"] == "inconclusive"
    assert "tuned" not in shown.markdown
