import json
import re
import shutil

from playwright.sync_api import sync_playwright

from tests.support.programs import require_program, succeeded
from tests.support.workstation import PROFILE

NAME = "<script>document.title='x'</script> $^$ 入口"


def assert_one_figure_for_each_thing(page, amount):
    hota, cpu = re.search(r"scores (\S+) .* CPU use is (\S+)", amount).groups()
    for table in (".sides", ".boards", ".policies"):
        assert hota in page.locator(f"{table} .headline").first.inner_text().split()
    assert cpu in page.inner_text(".policies .headline").split()
    assert "from switching, expect" not in page.inner_text("body").lower()
    for section in page.inner_html("body").split("<h2>")[3:]:
        assert "Measured on" in section or not re.search("<table|class=.plot", section)


def test_each_commands_report_is_whole_and_self_contained_in_a_browser(workstation, short, tmp_path):
    footage, profile, artifact = shutil.copytree(short, tmp_path / "gate"), tmp_path / "p.json", tmp_path / "a.ssa"
    (footage / "seqinfo.ini").write_text(f"[Sequence]\nname={NAME}\n", "utf-8")
    profile.write_text(json.dumps(json.loads(PROFILE.read_text()) | {"name": NAME}))
    designing = ("--detectors", "stride-s", "--profile", profile)
    commands = {"compile": (*designing, "-o", artifact), "evaluate": ("--artifact", artifact), "platforms": designing}
    commands["platforms"] += ("--cameras", 2, "--fps", 2)
    printed = {}
    for command, options in commands.items():
        finished = succeeded(workstation(command, footage, *options, "--report", tmp_path / f"{command}.html"))
        printed[command] = finished.stdout + finished.stderr
    with sync_playwright() as playwright:
        flags = ["--no-sandbox", "--disable-background-networking"]
        page = playwright.chromium.launch(executable_path=require_program("chromium"), args=flags).new_page()
        page.set_viewport_size({"width": 390, "height": 844})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        for command in commands:
            page.goto((tmp_path / f"{command}.html").as_uri())
            sentences = page.locator("h1 + .verdict p").all_inner_texts()
            assert len(sentences) == 3
            assert command == "platforms" or "\n".join(sentences) in printed[command].replace("`", "")
            assert_one_figure_for_each_thing(page, sentences[1])
            assert page.evaluate("document.documentElement.scrollWidth") == 390
            assert page.locator(".heat tbody tr").count() == 6
            assert page.locator("script").count() == 0
            assert f"{NAME}, frame" in page.inner_text(".scenarios")
            widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
            assert len(widths) >= 4
            assert all(widths)
    assert [url.rpartition("/")[2] for url in requests if not url.startswith("data:")] == [
        f"{c}.html" for c in commands
    ]
