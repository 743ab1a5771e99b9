import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import sevenfold
from sevenfold.report.study import study_report
from tests.support import blobs, curve

HOSTILE = "<script>document.title='taken'</script>"
NAMES = [HOSTILE, r"$\frac{a$ in $", "体重" + "x" * 300, "{{ 7 * 7 }}"]
CLASSES = ["<img src=x onerror=alert(1)>", r"_$\nope$", "病気\x00"]


class Page(HTMLParser):
    """The tags of a page, its text by section, and the text of each plot."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.plots = [], {}, []
        self.section = self.plot = None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "section":
            self.section = self.text.setdefault(dict(attributes)["id"], [])
        if tag == "svg":
            self.plots.append(plot := [])
            self.plot = plot

    def handle_endtag(self, tag):
        if tag == "svg":
            self.plot = None

    def handle_data(self, data):
        for texts in (self.section, self.plot):
            if texts is not None and data.strip() and not data.startswith("*{"):
                texts.append(data.strip())


def report_of(model, table, y, **changes):
    model.set_params(effort="quick", families=["linear"]).fit(table, pd.Series(y, name="<b>y$"))
    model.summary_ = replace(model.summary_, **changes)
    return study_report(model, model.diagnose(), table, "<i>.csv")


@pytest.fixture(scope="module")
def classification():
    X, codes = blobs(150)
    table = pd.DataFrame(X, columns=NAMES)
    return report_of(sevenfold.AutoClassifier(), table, np.array(CLASSES, object)[codes])


@pytest.fixture(scope="module")
def regression():
    X, y = curve(150)
    y[41] += 9
    return report_of(sevenfold.AutoRegressor(), pd.DataFrame(X, columns=NAMES), y)


@pytest.fixture(params=["classification", "regression"])
def html(request):
    return request.getfixturevalue(request.param)


def test_the_verdict_comes_first_and_every_part_follows(html):
    text = Page(html).text
    parts = "verdict columns importance leaderboard mistakes worst outlook complexity"
    assert list(text) == parts.split()
    assert text["verdict"][0].startswith("On new rows, expect")


def test_the_page_needs_nothing_else_and_runs_nothing(html):
    for tag, attributes in Page(html).tags:
        assert tag not in ("script", "img", "iframe", "i")
        for name, value in attributes.items():
            assert not name.startswith("on")
            assert not name.endswith(("src", "href")) or value.startswith(("#", "data:"))


def test_names_stay_text(classification):
    page = Page(classification)
    assert {HOSTILE, NAMES[1], NAMES[3]} <= set(page.text["columns"])
    assert any(label.endswith(CLASSES[1]) for plot in page.plots for label in plot)
    assert "\x00" not in classification


def test_every_plot_has_two_labelled_axes(html):
    for plot in Page(html).plots:
        assert sum(bool(re.search("[a-z]{4}", text)) for text in plot) >= 2, plot


def test_a_planted_outlier_heads_the_worst_rows(regression):
    cells = [text for text in Page(regression).text["worst"] if text.isdigit()]
    assert cells[0] == "42"  # rows count from 1


def test_the_column_that_makes_the_target_matters_most(regression):
    names = [text for text in Page(regression).text["importance"] if text in NAMES]
    assert names[0] == NAMES[0]


def test_the_confusion_matrix_counts_every_row(classification):
    matrix = classification.partition('class="matrix"')[2].partition("</table>")[0]
    assert sum(map(int, re.findall(r">(\d+)</td>", matrix))) == 150


def test_many_classes_get_their_commonest_confusions():
    X, y = blobs(320, n_classes=40)
    html = report_of(sevenfold.AutoClassifier(), pd.DataFrame(X, columns=list("abcd")), y)
    assert "The commonest confusions" in Page(html).text["mistakes"]


def test_warnings_and_a_lost_contest_head_the_page():
    X, y = curve(40)
    table = pd.DataFrame(X, columns=list("abcd"))
    html = report_of(sevenfold.AutoRegressor(), table, y, beats_baseline=False, warnings=["Mind"])
    verdict, warning, *_ = Page(html).text["verdict"]
    assert verdict.startswith("Nothing beats the naive rule")
    assert warning == "Mind"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-quic"], timeout=0
        )


@pytest.mark.parametrize("width", [390, 1280])
def test_a_browser_shows_it_offline_and_within_the_window(browser, html, width, tmp_path):
    (path := tmp_path / "report.html").write_text(html, encoding="utf-8")
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    page.set_default_timeout(0)  # a busy machine may take any time
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(path.as_uri())
    assert (requests, complaints) == ([path.as_uri()], [])
    assert page.title() == "Predicting <b>y$"
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".verdict").bounding_box()["y"] < 300
    boxes = [plot.bounding_box() for plot in page.locator("svg").all()]
    assert len(boxes) >= 5
    assert all(box["width"] > 250 and box["height"] > 150 for box in boxes)
