"""What the page shows, in a real browser."""

import re

from playwright.sync_api import expect

from sceneshift.outputs.live import state
from sceneshift.values import Condition
from tests.support.browser import both_sizes, button, on_a_phone, pixel, press
from tests.support.live_view import TOKEN, LiveView
from tests.support.programs import eventually, free_port
from tests.support.results import GATE, HALL, NOON, person, report, result


@both_sizes
def test_it_shows_the_picture_tracks_counts_and_timeline(page, showing):
    assert pixel(page, "picture", 0.72, 0.5) != pixel(page, "picture", 0.76, 0.7) != [128, 128, 128]  # box, zone
    expect(page.locator("#counts td")).to_have_text(["1 now", "", "1 now", "1 entered", "1 in", "0 out"])
    expect(page.locator("#figures")).to_contain_text("12.5 / 10")
    expect(page.locator("#events")).to_contain_text("Somebody went in over gate (track #1)")
    expect(page.locator("#device")).to_have_text("<img src=x>")
    assert page.locator("img").count() == 0
    assert pixel(page, "timeline", 0.99, 0.65) != [0, 0, 0]  # the combo's band
    showing.status(report(combo="stride-s@256", over_budget=True))
    expect(page.locator("#state")).to_have_text("over budget")
    expect(page.locator("#bar")).to_be_hidden()


def test_a_lost_camera_is_plain_to_see_with_its_cause(page, showing):
    showing.camera_lost()
    showing.status(report(camera="lost", camera_error="the password was refused"))
    expect(page.locator("#notice")).to_have_text("The camera is lost: the password was refused")
    expect(page.locator("#counts tr").first).to_have_text("In view? now")


def test_counts_from_a_faulty_camera_are_called_doubtful(page, showing):
    showing.frame(result(2, person(700)), Condition(fault="moved"))
    showing.status(report(camera="moved"))
    expect(page.locator("#doubt")).to_have_text("The camera is moved, so these counts may be wrong.")


def test_an_agent_that_answers_but_does_no_work_is_not_taken_for_current(page, showing, monkeypatch):
    monkeypatch.setattr(state, "_STALE_SECONDS", 0)
    expect(page.locator("#state")).to_have_text("no frames")
    expect(page.locator("#counts td")).to_have_text(["? now", "", "? now", "1 entered", "1 in", "0 out"])
    monkeypatch.setattr(state, "_HUNG_SECONDS", 0)
    expect(page.locator("#trouble")).to_contain_text("its agent has stopped reporting")


def test_totals_say_since_when_on_the_device_s_clock(running, page, steady, tmp_path, time_zone, monkeypatch):
    time_zone("Asia/Kolkata")
    port = free_port()
    settings = {"lines": [GATE], "live_view": {"enabled": True, "port": port}}
    with monkeypatch.context() as patch:
        patch.setattr("sceneshift.outputs.history.archive.unix_time", lambda: 1_700_000_000)  # 22:13 UTC on the 14th
        with running(settings, state_dir=tmp_path):
            pass
    with running(settings | {"zones": [HALL]}, state_dir=tmp_path) as outputs:
        outputs.frame(result(0, person(700)))
        page.goto(f"http://127.0.0.1:{port}/")
        since = [re.compile(r"since .*\d\d:\d\d"), "since Wed 15 Nov 2023, 03:43"]
        expect(page.locator("#counts small")).to_have_text(since)
        assert NOON % 86400 == 12 * 3600
        expect(page.locator("#events time")).to_have_text(["17:30:00"])


def test_each_camera_has_a_link_its_own_counts_and_its_own_toml(running, page, steady):
    port = free_port()
    cameras = [{"name": "door", "source": "a", "lines": [GATE]}, {"name": "back room", "source": "b", "zones": [HALL]}]
    with running({"cameras": cameras, "live_view": {"enabled": True, "port": port}}) as device:
        for people, camera in enumerate(device.cameras, 1):
            camera.frame(result(0, *(person(700, id=number + 1) for number in range(people))))
            camera.status(report(yielding=people == 2))
        page.goto(f"http://127.0.0.1:{port}/?camera=gone")
        expect(page.locator("#trouble")).to_contain_text("no camera “gone”")
        page.get_by_role("link", name="Show its first camera").click()
        expect(page.locator("nav small")).to_have_text(["tracking, 1 in view", "yielding, 2 in view"])
        expect(page.locator("#counts th")).to_contain_text(["In view", "gate"])
        press(page, "Remove")
        page.get_by_role("link", name="back room").click()
        expect(page.locator("#counts th")).to_contain_text(["In view", "hall"])
        expect(page.locator("nav [aria-current] b")).to_have_text("back room")
        assert page.locator("#toml").input_value().startswith('[[cameras.zones]]\nname = "hall"')
        expect(page.locator("#bar")).to_be_hidden()  # the draft is the other camera's
        page.get_by_role("link", name="door").click()
        expect(button(page, "Restore")).to_be_visible()


@both_sizes
def test_an_area_shows_its_people_and_can_be_corrected(running, page, steady, tmp_path):
    view = LiveView(tmp_path)
    areas = [{"name": "shop", "lines": ["gate"], "capacity": 5}]
    with running({"lines": [GATE], "areas": areas, "live_view": view.keys}) as outputs:
        keeper = outputs._areas
        outputs.frame(result(0, person(400)))
        outputs.frame(result(1, person(700)))
        outputs.status(report() | keeper.status())
        page.goto(view.url())
        expect(page.locator("#areas .figure")).to_have_text("shop1of 5")
        field = page.get_by_label("People really inside shop")
        for typed in ("", "-1", "2.5"):
            field.fill(typed)
            press(page, "Correct")
            expect(page.locator("#message")).to_contain_text("as a whole number")
        field.fill("5")
        press(page, "Correct")
        expect(page.locator("#message")).to_have_text("“shop” is corrected from 1 to 5.")
        outputs.camera_lost()
        outputs.status(report() | keeper.status())
        expect(page.locator("#areas .figure")).to_have_text("shop5of 5, full")
        expect(page.locator("#areas .warning")).to_be_visible()
        expect(page.locator("#events")).to_contain_text("shop was corrected from 1 to 5")


def test_a_wrong_token_is_called_wrong_and_can_be_given_again(running, page, steady, tmp_path):
    view = LiveView(tmp_path)
    with running({"live_view": view.keys}):
        assert page.goto(view.url("a-slip-of-the-finger")).status == 401
        expect(page.get_by_role("heading")).to_have_text("That token is wrong")
        again = page.get_by_role("link", name="Try again").get_attribute("href")
        page.goto(view.url() + again)
        expect(page.locator("#device")).to_have_text("door")
        assert "ask" not in page.url


@on_a_phone
def test_when_the_token_changes_an_open_page_says_so_and_stops_asking(running, page, steady, tmp_path):
    view, requests = LiveView(tmp_path), []
    with running({"live_view": view.keys}):
        page.goto(view.url())
        expect(page.locator("#device")).to_have_text("door")
    view.token_file.write_text(TOKEN[::-1])
    with running({"live_view": view.keys}):
        expect(page.locator("#state")).to_have_text("wrong token")
        expect(page.get_by_role("link", name="Give the token")).to_be_in_viewport()
        page.wait_for_timeout(1000)
        page.on("request", lambda request: requests.append(request.url))
        page.wait_for_timeout(2500)
        assert requests == []
        expect(page.locator("#trouble")).to_contain_text("refuses this token")


def test_a_page_of_an_earlier_release_loads_itself_again(showing, page):
    expect(page.locator("#figures")).to_contain_text("12.5")
    with page.expect_navigation():
        showing.status(report(release="2"))
    eventually(lambda: pixel(page, "picture", 0.05, 0.75) == [128, 128, 128])
