"""`outliers -o report.html`, worked through in a real browser."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")

MARKUP = "</script><img src=x onerror=\"document.title='run'\">{{ 7 * 7 }}"
QUICK = "--nu 0.2 --mu 0.05 --gamma 0.5"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a file, and fails the test if its script fails or it asks for anything else."""
    context, faults = browser.new_context(), []

    def open_page(name="report.html", width=1200):
        page, address = context.new_page(), Path(name).resolve().as_uri()
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert not faults


@pytest.fixture
def report(cli, write):
    labels = ["=a", MARKUP]
    rows = [[f"{n:03}", n % 10 + 30 * (n % 2), n % 7, labels[n % 2]] for n in range(100)]
    rows[10][3], rows[21][1], rows[33][3] = labels[1], 1e6, labels[0]
    write("data.csv", [("id", "x", "<b>z</b>", "label"), *rows])
    cli(f"outliers data.csv {QUICK} -o report.html")


def card(page, row):
    return page.locator("article", has=page.locator(".row", has_text=f"Row {row} "))


def rows_shown(page):
    return [int(text.split()[1]) for text in page.locator(".row").all_text_contents()]


def test_it_leads_with_the_count_and_marks_the_suspect_cell(report, visit):
    page = visit()
    assert "of 100 labels" in page.text_content(".headline")
    assert sorted(rows_shown(page)) == [11, 22, 34]
    assert card(page, 22).locator(".suspect > *").all_text_contents() == ["x", "1000000.0"]
    assert card(page, 11).locator(".suspect > *").all_text_contents() == ["label", MARKUP]
    plot = card(page, 22)
    assert plot.locator(".given").bounding_box()["x"] > plot.locator(".expected").bounding_box()["x"]


def test_the_users_text_stays_text(report, visit):
    page = visit()
    assert page.locator("img").count() == 0 and page.title() == "Rows to review in data.csv"
    assert "<b>z</b>" in card(page, 11).locator("dt").all_text_contents()


def test_decisions_outlast_a_reload_and_correct_takes_them(cli, report, visit):
    page = visit()
    card(page, 11).get_by_text("Label it").click()
    card(page, 22).locator("input").fill("x=31; <b>z</b>=0")
    card(page, 34).get_by_text("Right as it is").click()
    page = visit()
    with page.expect_download() as download:
        page.get_by_text("Save decisions (3 of 3)").click()
    download.value.save_as("decisions.csv")
    result = cli("correct data.csv decisions.csv -o new.csv --json")
    assert result.json == {"relabelled": [11], "mended": [22], "dropped": []}
    old, new = (list(csv.reader(Path(name).read_text().splitlines())) for name in ("data.csv", "new.csv"))
    old[11][3], old[22][1] = "=a", "31"
    assert new == old


def test_it_can_be_searched_and_filtered(report, visit):
    page = visit()
    page.fill("#search", "1000000")
    assert rows_shown(page) == [22]
    card(page, 22).get_by_text("Drop the row").click()
    page.fill("#search", "")
    page.select_option("#show", "open")
    assert sorted(rows_shown(page)) == [11, 34]


def test_nothing_overflows_a_phone(report, visit):
    assert visit(width=340).evaluate("document.documentElement.scrollWidth") <= 340


def test_thousands_of_rows_are_drawn_only_when_asked_for(cli, write, visit):
    values = np.random.default_rng(0).normal(size=(5000, 2)).round(3)
    write("data.csv", [("a", "b", "label"), *([a, b, "xy"[int(a > 0)]] for a, b in values)])
    cli(f"outliers data.csv {QUICK} --all -o report.html")
    page = visit()
    assert len(rows_shown(page)) < 100 and "of 5000" in page.text_content("#save")
    page.select_option("#order", "row")
    page.get_by_text("Show more").last.click()
    last = page.locator("details").last
    assert len(rows := rows_shown(last)) == 110 and rows == sorted(rows)
    page.fill("#search", "4999")
    assert 4999 in rows_shown(page)


@pytest.mark.parametrize(
    "data", ["sparse.libsvm", "sensors.csv --task one-class", "line.csv --task regress --kernel linear"]
)
def test_every_task_has_a_page(cli, visit, data):
    cli(f"outliers {data} --top 5 -o report.html")
    page = visit()
    assert len(rows_shown(page)) == 5 and "NaN" not in page.inner_html("main")
    page.get_by_text("Drop the row").first.click()
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as("decisions.csv")
    assert (
        cli(f"correct {data.split()[0]} decisions.csv -o new --json").json["dropped"] == rows_shown(page)[:1]
    )


def test_a_clean_table_says_so(cli, write, visit):
    write("data.csv", [("x", "label"), *([n % 10 + 30 * (n % 2), "ab"[n % 2]] for n in range(100))])
    cli("outliers data.csv -o report.html")
    assert visit().text_content("main") == "There is no row to review."
