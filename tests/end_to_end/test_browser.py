import os
import shutil
import signal
import subprocess

import pytest

from tests.support.auditing import cheap_study, command
from tests.support.playing import simulate
from tests.support.studies import SEARCH, invoke

pytestmark = pytest.mark.slow

HOSTILE = "<script>document.title='ran'</script>"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for option in ["--headless", "--no-first-run", "--window-size=1500,1200", *OFFLINE, *as_root]:
        options.add_argument(option)
    with webdriver.Chrome(
        options, webdriver.ChromeService(shutil.which("chromedriver"))
    ) as browser:
        browser.implicitly_wait(90)
        yield browser


@pytest.fixture(scope="module")
def out(tmp_path_factory, corpus_folder):
    folder = tmp_path_factory.mktemp("browser")
    simulate(cheap_study(folder, SEARCH | {"settings": {HOSTILE: {}}}), corpus_folder, folder)
    invoke("report", "trial_study", "--out", folder)
    return folder


def test_the_report_shows_its_tables_and_pictures(browser, out):
    browser.get((out / "trial_study/report.html").as_uri())
    assert browser.title == "trial_study"
    assert HOSTILE in browser.find_element("tag name", "body").text
    widths = [
        image.get_property("naturalWidth") for image in browser.find_elements("tag name", "img")
    ]
    assert len(widths) == 4
    assert min(widths) > 500


def test_the_printed_link_opens_on_the_runs_of_a_rebuilt_database(browser, out):
    (out / "mlflow.db").unlink()
    with subprocess.Popen(command("ui", "--out", out), stdout=subprocess.PIPE, text=True) as ui:
        try:
            name, link = ui.stdout.readline().split()
            assert (name, link[:17]) == ("trial_study:", "http://127.0.0.1:")
            browser.get(link)
            assert browser.find_element("xpath", "//*[text()='trial_1 (search)']")
            assert HOSTILE in browser.find_element("tag name", "body").text
        finally:
            ui.send_signal(signal.SIGINT)
    assert ui.returncode == 130
