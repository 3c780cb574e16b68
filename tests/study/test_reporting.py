import html
import re
import shutil
import subprocess

import pytest
from scipy import stats

from tests.support.auditing import cheap_study, read_csv
from tests.support.playing import simulate
from tests.support.studies import SEARCH, invoke

NAMES = ["a_b & 5%", "<script>", "=1+1", "[x]|$y^\\z{#}~ γ 犬"]


@pytest.fixture(scope="module")
def reported(tmp_path_factory, corpus_folder):
    folder = tmp_path_factory.mktemp("reported")
    settings = {name: {"quality": 0.3 + index / 100} for index, name in enumerate(NAMES)}
    content = SEARCH | {"settings": settings, "control": NAMES[0], "also_on_validation": True}
    simulate(cheap_study(folder, content), corpus_folder, folder)
    return folder / "trial_study", invoke("report", "trial_study", "--out", folder).stdout


def test_comparisons_csv_is_scipys_result_on_runs_csv(reported):
    runs, rows = (read_csv(reported[0] / name) for name in ("runs.csv", "comparisons.csv"))
    assert [row["metric"] for row in rows] == ["test_event_f1"] * 4 + ["val_event_f1"] * 4
    for row in rows:
        confirmed = [run for run in runs if run["stage"] == "confirm"]
        a, b = (
            [float(r[row["metric"]]) for r in confirmed if r["setting"] == row[side]]
            for side in "ab"
        )
        assert [float(row["t"]), float(row["p"])] == pytest.approx(stats.ttest_rel(a, b), rel=1e-12)


def test_compare_reads_a_studys_own_runs(reported):
    ours = invoke("compare", reported[0] / "runs.csv", "--control", NAMES[0], "--format", "csv")
    assert (reported[0] / "comparisons.csv").read_text().startswith(ours.stdout)


def test_names_stay_text_in_the_terminal_and_the_page(reported):
    page = (reported[0] / "report.html").read_text()
    cells = {html.unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)</td>", page)}
    assert cells >= set(NAMES)
    assert "<script" not in page
    assert all(name in reported[1] for name in NAMES)


def test_names_stay_text_in_csv_and_markdown(reported):
    assert {row["setting"] for row in read_csv(reported[0] / "runs.csv")} >= {"'=1+1", "<script>"}
    markdown = (reported[0] / "report.md").read_text()
    assert r"| a_b \& 5% |" in markdown
    assert r"| \<script\> |" in markdown
    assert r"[x]\|\$y" in markdown


def test_the_page_holds_its_four_pictures_and_links_nowhere(reported):
    page = (reported[0] / "report.html").read_text()
    assert page.count('src="data:image/png;base64,') == 4
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}


def test_the_caption_names_data_preset_test_and_correction(reported):
    text = " ".join(reported[1].split())
    for words in ("Data: tiny, test split (12 clips)", "Preset: quick", "paired t-test", "Holm's"):
        assert words in text


@pytest.mark.slow
def test_the_latex_compiles_and_shows_the_names(reported, tmp_path):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")
    command = ["pdflatex", "-halt-on-error", reported[0] / "report.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
    text = subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], text=True)
    assert all(words in text for words in ("b & 5%", "<script>", "=1+1", "[U+72AC]"))
