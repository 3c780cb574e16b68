"""MLflow's own pages, as a user reaches them from the link that `ui` prints."""

import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.request import urlopen

import psutil
import pytest

from study.tracking.store import DEFAULTS, connect
from tests.support.auditing import cheap_study, command
from tests.support.browser import chromium
from tests.support.playing import simulate
from tests.support.studies import SEARCH, invoke
from tests.support.tracking import STUDY, by_name, mirror

pytestmark = pytest.mark.slow

MARKUP = "<b>bold</b>"
PATIENCE_SECONDS = 60


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        browser.implicitly_wait(PATIENCE_SECONDS)
        yield browser


@pytest.fixture(scope="module")
def played(tmp_path_factory, corpus_folder):
    folder = tmp_path_factory.mktemp("played")
    study = SEARCH | {"settings": SEARCH["settings"] | {MARKUP: {"quality": 0.1}}}
    return simulate(cheap_study(folder, study), corpus_folder, folder / "out").results


@pytest.fixture(scope="module")
def moved(played, tmp_path_factory):
    """Results that reached MLflow in another place than they now lie."""
    folder = tmp_path_factory.mktemp("moving")
    invoke("report", STUDY, "--out", shutil.copytree(played.ledger.out, folder / "before"))
    return (folder / "before").rename(folder / "après")


@pytest.fixture(scope="module")
def link(moved):
    with subprocess.Popen(command("ui", "--out", moved), stdout=subprocess.PIPE, text=True) as ui:
        try:
            name, link = ui.stdout.readline().split()
            assert (name, link[:17]) == (f"{STUDY}:", "http://127.0.0.1:")
            yield link
        finally:
            ui.send_signal(signal.SIGINT)
    assert ui.returncode == 130


@contextmanager
def tracking_server(folder):
    """With its own database and artifacts, as a lab would run it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = ["server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    words += ["--backend-store-uri", "sqlite:///lab.db", "--artifacts-destination", "artifacts"]
    environment = DEFAULTS | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    server = psutil.Popen([sys.executable, "-m", "mlflow", *words], cwd=folder, env=environment)
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
        server.wait()


def find(browser, text, tag="*"):
    return browser.find_element("xpath", f"//{tag}[text()[contains(., '{text}')]]")


def run_link(browser, name):
    return browser.find_element("xpath", f"//*[@role='gridcell']//a[span = '{name}']")


def open_run(browser, name):
    browser.execute_script("arguments[0].click()", run_link(browser, name))
    find(browser, "About this run")


def visit(browser, link):
    browser.get("about:blank")
    browser.get(link)


def table(browser):
    """Each row's cells that can be seen to their right edge, by column."""
    run_link(browser, "control")
    cells = browser.execute_script(
        "return [...document.querySelectorAll('.ag-cell')]"
        ".filter(cell => {"
        "  const box = cell.getBoundingClientRect();"
        "  return cell.contains(document.elementFromPoint(box.right - 4, box.top + 4));"
        "})"
        ".map(cell => [cell.closest('.ag-row').getAttribute('row-index'),"
        "              cell.getAttribute('col-id'), cell.innerText.trim()])",
    )
    rows = {}
    for row, column, text in cells:
        rows.setdefault(int(row), {})[column] = text
    return [rows[number] for number in sorted(rows)]


def cell(row, column):
    return next(text for name, text in row.items() if name.rstrip("`").endswith(column))


def model_behind(browser, link, setting):
    """Opens a setting's first seed, and downloads the file that its Artifacts list."""
    visit(browser, link)
    open_run(browser, f"{setting} seed 0")
    find(browser, "Artifacts", "*[@role='tab']/descendant-or-self::*").click()
    name = browser.find_element("css selector", "[artifact-name]").get_attribute("artifact-name")
    run_id = browser.current_url.partition("/runs/")[2][:32]
    with urlopen(f"{link.partition('#')[0]}get-artifact?run_uuid={run_id}&path={name}") as file:
        return file.read()


def model_of(results, setting):
    return results.ledger.product(results.settings()[setting][0].record)


def test_the_link_opens_on_the_settings_best_first(browser, link, played, tmp_path):
    visit(browser, link)
    rows = table(browser)
    browser.save_screenshot(tmp_path / "link.png")
    finalist = played.best.slot.setting
    names = [cell(row, "Run Name").split()[-1] for row in rows[:4]]
    assert names == [finalist, MARKUP, "control", "report"]
    scores = [run.score(played.column) for run in played.settings()[finalist]]
    assert float(cell(rows[0], "_mean")) == pytest.approx(sum(scores) / 3, abs=1e-3)
    assert 0 < float(cell(rows[0], "_sd")) < 0.05


def test_a_seed_leads_to_its_model_in_a_moved_folder(browser, link, played, moved, tmp_path):
    assert model_behind(browser, link, "control") == model_of(played, "control")
    browser.save_screenshot(tmp_path / "model.png")
    assert [folder.name for folder in moved.parent.iterdir()] == [moved.name]


def test_the_report_run_gives_the_answer(browser, link, played, tmp_path):
    visit(browser, link)
    open_run(browser, "report")
    assert find(browser, played.best.slot.setting, "p").is_displayed()
    browser.save_screenshot(tmp_path / "report.png")


def test_a_remote_server_gets_the_runs_and_models_of_each_folder(
    browser, played, tmp_path, monkeypatch
):
    out = shutil.copytree(played.ledger.out, tmp_path / "out")
    with tracking_server(tmp_path) as server:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
        _, link = invoke("ui", "--out", out).stdout.split()
        assert link.startswith(server)
        shutil.rmtree(tmp_path / "artifacts")
        mirror(out := out.rename(tmp_path / "moved"))
        assert model_behind(browser, link, "control") == model_of(played, "control")

        runs = by_name(out).keys()
        mirror(shutil.copytree(out, tmp_path / "copy"))
        names = {experiment.name for experiment in connect(out).search_experiments()}
        assert names == {"Default", STUDY, f"{STUDY} (2)"}
        assert by_name(out).keys() == by_name(out, f"{STUDY} (2)").keys() == runs
    assert not (out / "mlflow.db").exists()
