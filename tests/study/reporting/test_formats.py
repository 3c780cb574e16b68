import html
import io
import re
import shutil
import subprocess
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console
from scipy import stats

from study.reporting.console import column_blocks, print_table
from study.reporting.document import Document
from study.reporting.latex import table_files
from study.reporting.markdown import markdown_answer
from study.reporting.table import Table
from study.reporting.view import chosen_rows
from study.reporting.wording import p_value
from study.tracking.mirror import Mirror
from tests.support.auditing import cheap_study, read_csv
from tests.support.playing import simulate
from tests.support.studies import SEARCH, invoke

NAMES = ["a_b & 5%", "<script>", "=1+1", "[x]|$y^\\z{#}~ γ 犬"]


@pytest.fixture(scope="module")
def reported(tmp_path_factory, corpus_folder):
    folder = tmp_path_factory.mktemp("reported")
    settings = {name: {"quality": 0.3 + index / 100} for index, name in enumerate(NAMES)}
    content = SEARCH | {"settings": settings, "control": NAMES[0], "also_on_validation": True}
    simulate(cheap_study(folder, content | {"covers": "seeds"}), corpus_folder, folder)
    with patch.object(Mirror, "complete", return_value=None):
        return folder / "trial_study", invoke("report", "trial_study", "--out", folder).stdout


def test_comparisons_csv_is_scipys_result_on_runs_csv(reported):
    runs, rows = (read_csv(reported[0] / name) for name in ("runs.csv", "comparisons.csv"))
    metrics = ["test_tuned_event_f1"] * 4 + ["val_tuned_event_f1"] * 4
    assert [row["metric"] for row in rows] == metrics
    for row in rows:
        confirmed = [run for run in runs if run["stage"] == "confirm"]
        a, b = (
            [float(r[row["metric"]]) for r in confirmed if r["setting"] == row[side]]
            for side in "ab"
        )
        assert [float(row["t"]), float(row["p"])] == pytest.approx(stats.ttest_rel(a, b), rel=1e-12)


def test_compare_reads_a_studys_own_runs_and_gives_its_verdicts(reported):
    printed = invoke("compare", reported[0] / "runs.csv", "--control", NAMES[0]).stdout
    assert printed.splitlines()[1] == reported[1].splitlines()[1]
    assert " decided: " in printed.splitlines()[1]


def test_classes_csv_has_both_decodings(reported):
    assert {row["metric"] for row in read_csv(reported[0] / "classes.csv")} == {
        f"{split}_{metric}"
        for split in ("val", "test")
        for metric in ("event_f1", "tuned_event_f1")
    }


def test_names_stay_text_in_the_terminal_and_the_page(reported):
    page = (reported[0] / "report.html").read_text()
    cells = {html.unescape(cell) for cell in re.findall(r"<td[^>]*>([^<]*)</td>", page)}
    assert cells >= {f"{NAMES[0]} (control)", *NAMES[1:]}
    assert "<script" not in page
    assert all(name in reported[1] for name in NAMES)


def test_names_stay_text_in_csv_and_markdown(reported):
    assert {row["setting"] for row in read_csv(reported[0] / "runs.csv")} >= {"'=1+1", "<script>"}
    markdown = (reported[0] / "report.md").read_text()
    assert "| a_b & 5% (control) |" in markdown
    assert "| &lt;script> |" in markdown
    assert r"[x]\|&#36;y" in markdown


def test_the_page_holds_its_pictures_and_links_nowhere(reported):
    page, markdown = ((reported[0] / f"report.{kind}").read_text() for kind in ("html", "md"))
    assert page.count('src="data:image/png;base64,') == 5
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    beside = {path.name for path in reported[0].glob("*.png")}
    assert set(re.findall(r"!\[\w+\]\((.*)\)", markdown)) == beside


def test_the_caption_names_data_preset_test_and_correction(reported):
    for words in ("Data: tiny, test split (12 clips)", "Preset: quick", "paired t-test", "Holm's"):
        assert words in reported[1]


def test_each_latex_table_has_a_file_and_a_label_of_its_own(reported):
    scores = (reported[0] / "table-scores.tex").read_text()
    assert r"\label{tab:trial_study-scores}" in scores
    assert scores.count(r"\textbf") == 3
    assert scores.partition(r"\label")[2] in (reported[0] / "report.tex").read_text()
    long = Table(name="search", title="", header=["n"], body=[[str(n)] for n in range(100)])
    [text] = table_files(Document(title="a b%", answer=[], tables=[long])).values()
    labels = ["tab:a-b-search", "tab:a-b-search-2", "tab:a-b-search-3"]
    assert re.findall(r"label\{(.*)\}", text) == labels
    assert re.findall(r"(\d+) \\\\", text) == [row[0] for row in long.body]


def test_only_a_wide_table_spans_a_papers_columns(reported):
    assert r"\begin{table*}" in (reported[0] / "table-verdicts.tex").read_text()
    narrow = Table(name="settings", title="", header=["setting", "values"], body=[["a", "lr=1"]])
    [text] = table_files(Document(title="", answer=[], tables=[narrow])).values()
    assert r"\begin{table}" in text


@pytest.mark.parametrize(
    ("text", "written"),
    [("snr>5 & x<3", "snr>5 & x<3"), ("> a", "&gt; a"), ("<b>&lt;", "&lt;b>&amp;lt;")],
)
def test_markdown_escapes_only_what_would_be_markup(text, written):
    assert markdown_answer(Document(title="", answer=[text])) == written


def test_bold_is_explained_only_where_it_shows(reported):
    assert "bold" not in reported[1]
    for name in ("report.md", "report.html"):
        assert "The best mean is bold" in (reported[0] / name).read_text()
    table = Table(title="", header=["n"], body=[["1"]], legend="The best is bold.")
    print_table(Console(file=(printed := io.StringIO()), color_system="standard"), table)
    assert table.legend in printed.getvalue()


@pytest.mark.slow
def test_the_latex_compiles_whole_and_table_by_table(reported, tmp_path):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")
    inputs = "".join(f"\\input{{{path}}}\\clearpage" for path in reported[0].glob("table-*.tex"))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
        rf"\begin{{document}}{inputs}\end{{document}}"
    )
    for source in (reported[0] / "report.tex", tmp_path / "paper.tex"):
        command = ["pdflatex", "-halt-on-error", source]
        subprocess.run(command, cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
        text = subprocess.check_output(["pdftotext", f"{source.stem}.pdf", "-"], cwd=tmp_path)
        assert all(words in text.decode() for words in ("b & 5%", "<script>", "=1+1"))
        assert set(re.findall(r"U\+\w+", text.decode())) == {"U+72AC"}


@given(
    st.lists(st.integers(1, 20), min_size=3, max_size=12), st.integers(1, 2), st.integers(64, 120)
)
def test_blocks_of_columns_fit_and_lose_none(widths, keys, room):
    blocks = column_blocks(widths, keys, room)
    assert [column for block in blocks for column in block[keys:]] == [*range(keys, len(widths))]
    for block in blocks:
        assert block[:keys] == [*range(keys)]
        assert sum(widths[column] + 2 for column in block) - 2 <= room


@pytest.mark.parametrize("width", [50, 80])
def test_a_narrow_terminal_breaks_no_number(width):
    numbers = [f"[+0.{n}11, +0.{n}99]" for n in range(6)]
    header = ["setting", *["a heading of many words"] * 6, "values"]
    row = ["犬 " + "long name " * 6, *numbers, "field=value, " * 12]
    table = Table(title="", header=header, body=[row], text_columns=frozenset({0, 7}))
    print_table(Console(file=(printed := io.StringIO()), width=width, markup=False), table)
    assert max(map(cell_len, printed.getvalue().splitlines())) <= width
    assert all(number in printed.getvalue() for number in numbers)
    assert printed.getvalue().count("field=value") == 12


def test_rows_may_be_named_with_commas_in_them():
    names = ["lr=1", "lr=1,wd=0", "wd=0", "b"]
    asked = ["lr=1,wd=0, Best,", "wd=0,b"]
    assert chosen_rows(asked, names, {"b": "Best"}) == ("lr=1,wd=0", "b", "wd=0")


@pytest.mark.parametrize(
    ("p", "text"), [(0.05004, "0.05004"), (0.04996, "0.050"), (0.2, "0.200"), (2e-5, "2.0e−05")]
)
def test_a_p_that_misses_alpha_is_not_printed_as_alpha(p, text):
    assert p_value(p, 0.05) == text
