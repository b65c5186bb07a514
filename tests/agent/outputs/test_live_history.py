"""The live view's charts and its CSV, from counts that earlier runs stored."""

import contextlib
import csv
import http.client
import socket
from datetime import datetime

import pytest
from playwright.sync_api import expect

from sceneshift.outputs.history import periods
from sceneshift.outputs.history.figures import SEEN
from sceneshift.outputs.history.store import Store
from sceneshift.outputs.history.waits import wait_measures
from sceneshift.outputs.live import routes
from tests.support.browser import both_sizes, press
from tests.support.live_view import TOKEN, LiveView
from tests.support.results import GATE, HALL, person, result

NOW = datetime.fromisoformat("2026-10-26T12:20+01:00").timestamp()  # in Berlin, the day before had 25 hours
GATE = GATE | {"name": "Süd"}


def hour(local, inward, quarters=4):
    start = int(datetime.fromisoformat(f"2026-10-{local}").timestamp())
    figures = {SEEN: 900, ("lines", "Süd", "in"): inward, ("lines", "Süd", "out"): inward // 2}
    figures |= {("zones", "hall", key): value for key, value in (wait_measures(75) | {"entries": 1}).items()}
    return {start + 900 * quarter: figures for quarter in range(quarters)}


@pytest.fixture
def view(running, tmp_path, time_zone, monkeypatch, steady):
    """Today: 09:00 was watched and empty, 10:00 not at all, and 11:00 for its first half."""
    time_zone("Europe/Berlin")
    for module in (routes, periods):
        monkeypatch.setattr(module, "unix_time", lambda: NOW)
    stored = hour("21T15:00+02:00", 10) | hour("25T02:00+02:00", 1) | hour("25T02:00+01:00", 2)
    stored |= hour("26T09:00+01:00", 0) | hour("26T11:00+01:00", 6, quarters=2)
    with contextlib.closing(Store(tmp_path / "counts.sqlite")) as store:
        store.save(stored, {}, [])
    view = LiveView(tmp_path)
    with running({"lines": [GATE], "zones": [HALL], "live_view": view.keys}, state_dir=tmp_path) as outputs:
        for time, x in enumerate((400, 550)):  # not stored yet
            outputs.frame(result(time, person(x), stamp=NOW - 2 + time))
        yield view


def ins(view, span):
    return [
        period["lines"]["Süd"]["in"] for period in view.get(f"/history?span={span}")["periods"] if "lines" in period
    ]


def test_each_span_has_its_periods_and_a_gap_is_not_a_zero(view):
    assert ins(view, "hour") == [6, None, None, None, 1]
    assert ins(view, "today") == [*[None] * 9, 0, None, 12, 1]
    assert len(view.get("/history?span=today")["periods"]) == 24
    assert ins(view, "yesterday") == [None, None, 4, 8, *[None] * 21]
    assert ins(view, "week") == [None, 40, None, None, None, 12, 13]
    assert [view.request("GET", f"/history?span={span}")[0] for span in ("all", "ever")] == [400, 400]


@both_sizes
def test_the_charts_show_gaps_as_gaps(view, page):
    page.goto(view.url())
    columns, words = page.locator("#chart li"), page.locator("#period")
    expect(page.locator("#summary")).to_contain_text("13 in, 6 out since 00:00. Watched for 12% of that time.")
    expect(page.locator("#chart .gap")).to_have_count(10)
    expect(page.locator("#chart .future")).to_have_count(11)
    for index, said, hatched in ((9, "0 in, 0 out.", 0), (10, "not watched.", 100), (11, "for 50% of the time.", 50)):
        columns.nth(index).click()
        expect(words).to_contain_text(said)
        share = columns.nth(index).locator(".bars").evaluate("(bars) => bars.style.getPropertyValue('--unwatched')")
        assert float(share.rstrip("%")) == pytest.approx(hatched, abs=0.2)
    heights = [bar.bounding_box()["height"] for bar in columns.nth(11).locator(".bar").all()]
    assert heights[0] == pytest.approx(2 * heights[1], abs=1) and heights[0] > 100

    press(page, "Last hour")
    expect(page.locator("#chart time")).to_have_text(["11:15", "11:30", "11:45", "12:00", "12:15"])
    press(page, "Yesterday")
    expect(columns).to_have_count(25)
    page.get_by_label("What to chart").select_option(label="Zone: hall")
    columns.nth(2).click()
    expect(words).to_contain_text("4 entered; mean wait 1 min 15 s")
    page.get_by_label("What to chart").select_option(label="Line: Süd")
    press(page, "Last week")
    expect(page.locator("#chart .bars")).to_have_text(["no data", "4020", *["no data"] * 3, "124", "136"])

    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert download.value.suggested_filename == "door-week-2026-10-26.csv"
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [row["in"] for row in rows if row["name"] == "Süd"] == ["", "40", "", "", "", "12", "13"]


def test_all_hours_come_as_one_file_through_an_old_proxy_too(view):
    status, text = view.request("GET", "/history.csv?span=all")
    rows = [row for row in csv.DictReader(text.removeprefix("\ufeff").splitlines()) if row["kind"] == "line"]
    assert (status, rows[0]["start"], len(rows)) == (200, "2026-10-21T15:00:00+02:00", 119)
    assert sum(int(row["in"] or 0) for row in rows) == 65
    with socket.create_connection(("127.0.0.1", view.port)) as old:
        old.sendall(f"GET /history.csv?span=all HTTP/1.0\r\nAuthorization: Bearer {TOKEN}\r\n\r\n".encode())
        with old.makefile("rb") as answer:
            assert answer.read().decode().partition("\r\n\r\n")[2] == text


def test_a_disk_that_fails_gives_words_or_a_broken_download_and_never_a_short_file(view, monkeypatch):
    def failing(*arguments):
        yield from list(periods.periods(*arguments))[:good]
        raise OSError("counts.sqlite: disk I/O error")

    monkeypatch.setattr(routes, "periods", failing)
    good = 0
    status, text = view.request("GET", "/history.csv?span=all")
    assert status == 503 and "disk I/O error" in text
    good = 5
    with pytest.raises(http.client.IncompleteRead):
        view.request("GET", "/history.csv?span=all")


def test_without_a_zone_or_line_the_page_says_why_there_is_no_history(running, page, tmp_path):
    view = LiveView(tmp_path)
    with running({"live_view": view.keys}):
        page.goto(view.url())
        expect(page.locator("#summary")).to_have_text("A history is kept once a zone or a line is in force.")
        expect(page.locator("#downloads")).to_be_hidden()
