"""The page, in a real browser."""

import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from sceneshift.config.file import load_config
from sceneshift.counting.counter import PeopleCounter
from sceneshift.outputs.live import state
from tests.support.programs import AGENT, eventually, free_port, require_program
from tests.support.results import GATE, HALL, person, report, result
from tests.support.scenes import Walker, write_video

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=require_program("chromium"), args=flags)


@pytest.fixture
def page(browser):
    opened, errors = browser.new_page(viewport={"width": 1280, "height": 900}), []
    opened.on("pageerror", errors.append)
    yield opened
    opened.close()
    assert errors == []


@pytest.fixture
def showing(running, page, monkeypatch):
    """The page, open on somebody who has crossed the gate into the hall."""
    monkeypatch.setattr(state, "_STALE_SECONDS", 600)
    port = free_port()
    settings = {"zones": [HALL], "lines": [GATE], "live_view": {"enabled": True, "port": port}}
    with running(settings, device="<img src=x>") as outputs:
        outputs.frame(result(0, person(400)))
        outputs.frame(result(1, person(700)))
        outputs.status(report())
        page.goto(f"http://127.0.0.1:{port}/")
        eventually(lambda: pixel(page, "picture", 0.1, 0.1) == [128, 128, 128])
        yield outputs


def pixel(page, canvas, x, y):
    script = "(c, [x, y]) => [...c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data].slice(0, 3)"
    return page.locator(f"#{canvas}").evaluate(script, [x, y])


def at(page, x, y):
    box = page.locator("#picture").bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def draw(page, button, *points):
    page.get_by_role("button", name=button).click()
    for point in points:
        page.mouse.click(*at(page, *point))


def edited(page, tmp_path):
    (tmp_path / "drawn.toml").write_text(page.locator("#toml").input_value(), "utf-8")
    return load_config(tmp_path / "drawn.toml", {}).counting


def flat(points):
    return pytest.approx([value for point in points for value in point], abs=0.004)


def test_it_shows_the_picture_tracks_counts_and_timeline(page, showing):
    assert pixel(page, "picture", 0.72, 0.5) != pixel(page, "picture", 0.75, 0.5) != [128, 128, 128]  # box, zone
    expect(page.locator("#counts tr")).to_have_text(["In view1 now", "hall1 now1 entered", "gate1 in0 out"])
    expect(page.locator("#figures")).to_contain_text("12.5 / 10")
    expect(page.locator("#events")).to_contain_text("1 crossed gate: in")
    expect(page.locator("#device")).to_have_text("<img src=x>")
    assert page.locator("img").count() == 0
    assert pixel(page, "timeline", 0.995, 0.65) != [0, 0, 0]  # the combo's band
    showing.status(report(combo="stride-s@256", over_budget=True))
    expect(page.locator("#state")).to_have_text("over budget")


def test_a_lost_camera_is_plain_to_see(page, showing):
    showing.camera_lost()
    showing.status(report(camera="lost"))
    expect(page.locator("#notice")).to_have_text("The camera is lost")
    expect(page.locator("#counts tr").first).to_have_text("In view? now")


def test_what_is_drawn_loads_as_a_config(page, showing, tmp_path):
    draw(page, "Add zone", (0.1, 0.1), (0.3, 0.1), (0.3, 0.5), (0.01, 0.5), (0.1, 0.1))
    page.get_by_label("Name of this zone").last.fill("Süd 1")
    draw(page, "Add line", (0.4, 0.2), (0.45, 0.7))
    page.get_by_role("button", name="Flip").last.click()
    draw(page, "Add mask", (0.85, 0.1), (0.95, 0.1), (0.9, 0.3))
    page.keyboard.press("Enter")
    draw(page, "Add zone", (0.2, 0.8))
    page.keyboard.press("Escape")
    page.mouse.move(*at(page, 0.6, 0.4))
    page.mouse.down()
    page.mouse.move(*at(page, 0.55, 0.3))
    page.mouse.up()
    page.get_by_role("button", name="Remove").nth(1).click()

    config = edited(page, tmp_path)
    assert {
        place.name: [v for point in place.points for v in point] for place in config.zones + config.lines + config.masks
    } == {
        "hall": flat([(0.55, 0.3), *HALL["points"][1:]]),
        "Süd 1": flat([(0.1, 0.1), (0.3, 0.1), (0.3, 0.5), (0, 0.5)]),
        "line-1": flat([(0.45, 0.7), (0.4, 0.2)]),
        "mask-1": flat([(0.85, 0.1), (0.95, 0.1), (0.9, 0.3)]),
    }


def test_a_line_snapped_to_the_edge_shows_its_arrow_and_counts(page, showing, tmp_path):
    draw(page, "Add line", (0.1, 0.99), (0.4, 0.99))
    eventually(lambda: pixel(page, "picture", 0.25, 0.97) != [128, 128, 128])  # `in` points out of the picture
    config = edited(page, tmp_path)
    assert [y for _, y in config.lines[-1].points] == [1, 1]
    counter = PeopleCounter(config)
    for time, y in enumerate((400, 450, 495)):
        counter.update(result(time, person(250, y)))
    counter.update(result(9, ended=[1]))
    assert counter.counts().lines["line-1"] == (1, 0)


def test_the_editor_gives_no_toml_that_the_agent_would_refuse(page, showing):
    name, problem = page.get_by_label("Name of this zone").last, page.locator("#problem")
    name.fill("<b>a/b</b>")
    expect(problem).to_contain_text("“<b>a/b</b>” needs a name of")
    expect(page.locator("#toml")).to_have_value("")
    name.fill("hall")
    expect(problem).to_be_hidden()
    draw(page, "Add zone", (0.1, 0.1), (0.3, 0.5), (0.3, 0.1), (0.1, 0.4), (0.1, 0.1))
    expect(problem).to_contain_text("crosses itself")
    name.fill("hall")
    expect(problem).to_contain_text("shares its name")


def test_a_real_agent_behind_a_token(page, tmp_path):
    port, token = free_port(), "0123456789abcdef"
    (tmp_path / "token").write_text(token)
    (tmp_path / "site.toml").write_text(f'[live_view]\nenabled = true\nport = {port}\ntoken_file = "token"\n')
    footage = write_video(tmp_path / "slow.mp4", frames=120, fps=1, walkers=[Walker(240, 330, 200)])
    command = [AGENT, "run", footage, "--realtime", "--config", tmp_path / "site.toml"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as agent:
        try:
            assert any("live view at" in line for line in agent.stderr)
            page.goto(f"http://me:{token}@127.0.0.1:{port}/")
            expect(page.locator("#counts")).to_have_text("In view1 now")
            expect(page.locator("#figures")).to_contain_text("@")
        finally:
            agent.terminate()
    assert agent.returncode == 0
    expect(page.locator("#notice")).to_have_text("The device is not answering")


def test_each_camera_has_a_link_its_own_counts_and_its_own_toml(running, page, monkeypatch):
    monkeypatch.setattr(state, "_STALE_SECONDS", 600)
    port = free_port()
    cameras = [{"name": "door", "source": "a", "lines": [GATE]}, {"name": "back room", "source": "b", "zones": [HALL]}]
    with running({"cameras": cameras, "live_view": {"enabled": True, "port": port}}) as device:
        for people, camera in enumerate(device.cameras, 1):
            camera.frame(result(0, *(person(700, id=number + 1) for number in range(people))))
            camera.status(report(yielding=people == 2))
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator("nav small")).to_have_text(["tracking, 1 in view", "yielding, 2 in view"])
        expect(page.locator("#counts th")).to_have_text(["In view", "gate"])
        page.get_by_role("link", name="back room").click()
        expect(page.locator("#counts th")).to_have_text(["In view", "hall"])
        expect(page.locator("nav [aria-current] b")).to_have_text("back room")
        assert page.locator("#toml").input_value().startswith('[[cameras.zones]]\nname = "hall"')


def test_the_page_loads_itself_again_for_a_changed_config(showing, page):
    showing.status(report() | {"config": "a" * 16, "fps": 7.5})
    expect(page.locator("body")).to_contain_text("7.5")
    with page.expect_navigation(timeout=60_000):
        showing.status(report() | {"config": "b" * 16})
