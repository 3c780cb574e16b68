"""Each bundled study's report, as a laptop shows it."""

from itertools import combinations
from unittest.mock import Mock

import pytest
from matplotlib.text import Text

from search_spaces import BUNDLED
from study.reporting.publish import publish
from tests.support.auditing import cheap_study
from tests.support.browser import HEIGHT, chromium
from tests.support.playing import simulate
from tests.support.studies import SEARCH

pytestmark = pytest.mark.slow

HOSTILE = "<script>document.title='ran'</script>"
OVERFLOWING = """
return [document.documentElement, ...document.querySelectorAll('.scroll, th, td')]
    .filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText.slice(0, 80))
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def show(browser, results):
    publish(results, Mock())
    browser.get((results.folder / "report.html").as_uri())


def bottom(element):
    return element.rect["y"] + element.rect["height"]


@pytest.fixture
def lettering(monkeypatch):
    """For each picture, the box of every text that is drawn in it."""
    pictures, draw = {}, Text.draw

    def watched(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            box = text.get_window_extent(renderer).frozen()
            pictures.setdefault(text.figure, {})[text] = box, renderer

    monkeypatch.setattr(Text, "draw", watched)
    return pictures


@pytest.mark.parametrize("name", BUNDLED)
def test_the_first_screen_answers_and_nothing_is_cut_off_or_overprinted(
    browser, lettering, name, tmp_path, corpus_folder
):
    results = simulate(name, corpus_folder, tmp_path).results
    show(browser, results)
    assert " leads with " in browser.find_element("id", "answer").text
    verdicts = browser.find_element("css selector", "section:first-of-type table")
    cells = verdicts.find_elements("css selector", "td:nth-child(3)")
    assert [cell.text for cell in cells] == [c.verdict for c in results.comparisons]
    assert bottom(verdicts) < HEIGHT
    assert browser.execute_script(OVERFLOWING) == []

    images = browser.find_elements("tag name", "img")
    assert len(images) == len(lettering) == 4 + bool(results.manifest.space)
    assert min(image.get_property("naturalWidth") for image in images) > 1000
    for texts in lettering.values():
        last_pass = [*texts.values()][-1][1]
        boxes = [(text.get_text(), box) for text, (box, by) in texts.items() if by is last_pass]
        for words, box in boxes:
            assert 0 <= box.x0 <= box.x1 <= last_pass.width, words
            assert 0 <= box.y0 <= box.y1 <= last_pass.height, words
        assert not [
            (a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.overlaps(other)
        ]


def test_a_name_is_shown_and_never_run(browser, tmp_path, corpus_folder):
    content = SEARCH | {"settings": {HOSTILE: {}}, "description": HOSTILE}
    show(browser, simulate(cheap_study(tmp_path, content), corpus_folder, tmp_path).results)
    assert browser.title == "trial_study"
    assert HOSTILE in browser.find_element("id", "answer").text
    assert browser.find_elements("tag name", "script") == []
