"""Totals and history through power cuts, locks, damage and renaming."""

import contextlib
import shutil
import sqlite3
import subprocess
import sys

import pytest

from sceneshift.errors import BadInput
from sceneshift.store import counts as store_module
from sceneshift.store.checkpoint import Checkpoint, CheckpointFiles
from sceneshift.store.counts import CountStore
from sceneshift.store.history.database import Store
from sceneshift.store.history.figures import FAULTY, SEEN
from sceneshift.values import Condition
from tests.agent.outputs.test_buckets import SITE, cross, stored
from tests.support.contract import heard
from tests.support.programs import ROOT, eventually, json_lines, refusal, require_program, sceneshift, succeeded
from tests.support.results import GATE, HALL, NOON, person, report, result

SAMPLES = ROOT / "tests/samples"
ELSEWHERE = [[0.52, 1], [0.52, 0]]


def totals(running, folder, settings=SITE):
    """As the next start finds them."""
    with running(settings, state_dir=folder) as outputs:
        outputs.frame(result(5000))
        return outputs._sent.lines


def listed(folder):
    return json_lines(succeeded(sceneshift("counts", "--state-dir", folder, "--json")).stdout)


@contextlib.contextmanager
def locked(folder):
    with contextlib.closing(sqlite3.connect(folder / "counts.sqlite", timeout=60)) as database:
        database.execute("BEGIN EXCLUSIVE")
        yield


def test_a_total_is_published_only_once_a_power_cut_cannot_take_it_back(running, tmp_path):
    (state := tmp_path / "state").mkdir()
    with running(SITE, state_dir=state) as outputs:
        with outputs._store._writing:  # a slow card
            cross(outputs, 0)
            assert outputs._sent.lines == {"gate": (0, 0)}
        eventually(lambda: outputs.status(report(5)) or outputs._sent.lines == {"gate": (1, 0)})
        with outputs._store._archives["."]._disk:
            after_the_cut = shutil.copytree(state, tmp_path / "cut")
    assert [bucket["lines"] for bucket in listed(after_the_cut)] == [{"gate": {"in": 1, "out": 0}}]
    assert totals(running, after_the_cut) == {"gate": (1, 0)}
    assert stored(after_the_cut)[0]["lines"]["gate"]["in"] == 1


def test_a_disk_that_hangs_holds_back_no_total_for_long(running, tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "_STALLED_SECONDS", 0)
    with running(SITE, state_dir=tmp_path) as outputs, outputs._store._writing:
        cross(outputs, 0)
        assert (outputs._sent.lines, outputs._store.problem) == ({"gate": (1, 0)}, "the disk does not answer")


def test_a_torn_checkpoint_gives_way_to_the_one_before_and_a_later_release_s_is_refused(tmp_path):
    files = CheckpointFiles(tmp_path)
    for boot in ("first", "second"):
        files.write(files.encode(Checkpoint(boot=boot)))
    assert CheckpointFiles(tmp_path).read().boot == "second"
    with (tmp_path / "checkpoint.0").open("r+b") as file:
        file.seek(20)
        file.write(bytes(8))
    assert CheckpointFiles(tmp_path).read().boot == "first"
    files.write(files.encode(Checkpoint(format=2)))
    with pytest.raises(BadInput, match="newer than this release"):
        CountStore(tmp_path, live=True)


def test_the_sample_checkpoint_opens_with_its_unsaved_bucket(running, tmp_path):
    shutil.copy(SAMPLES / "counts-4.sqlite", tmp_path / "counts.sqlite")
    shutil.copy(SAMPLES / "checkpoint-1.bin", tmp_path / "checkpoint.0")
    settings = SITE | {"areas": [{"name": "shop", "lines": ["gate"]}]}
    assert totals(running, tmp_path, settings) == {"gate": (3, 1)}
    assert [bucket["lines"]["gate"]["in"] for bucket in stored(tmp_path)] == [2, 1, 0]
    assert CountStore(tmp_path, live=True).areas["shop"].people == 1


@pytest.mark.parametrize("upgraded", [True, False], ids=["this release's", "an earlier release's"])
def test_a_history_that_is_locked_at_the_start_is_used_once_it_is_free(running, broker, subscriber, tmp_path, upgraded):
    shutil.copy(SAMPLES / "counts-3.sqlite", tmp_path / "counts.sqlite")
    if upgraded:
        totals(running, tmp_path)
    with contextlib.ExitStack() as lock:
        lock.enter_context(locked(tmp_path))
        with running(SITE, broker=broker, state_dir=tmp_path) as outputs:
            cross(outputs, 900)
            outputs.status(report(1801))
            eventually(lambda: "locked" in (outputs._store.problem or ""))
            lock.close()
            eventually(lambda: outputs.status(report(1802)) or outputs._sent.lines == {"gate": (3, 1)})
            eventually(lambda: not outputs._store.problem)
    assert min(message["in"] for message in heard(subscriber, "lines/gate")) >= 2
    assert len({message["since"] for message in heard(subscriber, "lines/gate")}) == 1
    assert [bucket["lines"]["gate"]["in"] for bucket in stored(tmp_path)][:3] == [2, 1, 0]


@pytest.mark.parametrize("damage", ["a page", "two pages", "the end", "the list of buckets", "the header"])
def test_what_can_be_read_of_a_damaged_history_is_saved(running, tmp_path, damage):
    path, starts = tmp_path / "counts.sqlite", range(NOON - 900 * 3000, NOON, 900)
    with running(SITE, state_dir=tmp_path) as outputs:
        cross(outputs, 0)
    with contextlib.closing(Store(path)) as history:
        (gate,) = [place.id for place in history.places() if place.kind == "lines"]
        history.save(
            {start: {SEEN: 900, ("lines", gate, "in"): 2, ("lines", gate, "out"): 1} for start in starts}, [], []
        )
    content = bytearray(path.read_bytes())
    pages = len(content) // 4096
    spoilt = {
        "a page": [pages // 2],
        "two pages": [pages // 3, pages // 2],
        "the list of buckets": [1],
        "the header": [0],
    }
    for page in spoilt.get(damage, ()):
        content[4096 * page : 4096 * (page + 1)] = b"\xa5" * 4096
    path.write_bytes(content := content[: -4096 if damage == "the end" else None])
    if damage == "a page":
        assert "the agent saves what it can" in sceneshift("counts", "--state-dir", tmp_path).stderr
    assert totals(running, tmp_path) == {"gate": (1, 0)}
    assert (tmp_path / "counts.damaged").read_bytes() == content
    with contextlib.closing(Store(path, read_only=True)) as history:
        history.check()
        saved = [figures for _, figures in history.buckets(history.starts(until=NOON), history.places())]
    assert len(saved) >= (0 if damage == "the header" else 2850)
    assert all(FAULTY in figures or len(figures) == 3 for figures in saved)


def test_deleting_the_history_erases_the_totals_and_moving_it_takes_them_along(running, tmp_path):
    with running(SITE, state_dir=tmp_path) as outputs:
        cross(outputs, 0)
    (folder := tmp_path / "cameras/door").mkdir(parents=True)
    (tmp_path / "counts.sqlite").rename(folder / "counts.sqlite")
    with running({"cameras": [{"name": "door", "source": "0", "lines": [GATE]}]}, state_dir=tmp_path) as device:
        assert device.store.cameras["door"].places["lines", "gate"].totals == {"in": 1}
    assert totals(running, tmp_path) == {"gate": (0, 0)}


def test_a_renamed_line_keeps_all_and_a_new_one_inherits_nothing_from_its_name(running, tmp_path):
    with running(SITE, state_dir=tmp_path) as outputs:
        cross(outputs, 0)
    renamed = {"lines": [GATE | {"name": "door"}, {"name": "gate", "points": ELSEWHERE}]}
    assert totals(running, tmp_path, renamed) == {"door": (1, 0), "gate": (0, 0)}
    assert listed(tmp_path)[0]["lines"] == {"door": {"in": 1, "out": 0}}
    totals(running, tmp_path, {"lines": []})
    assert totals(running, tmp_path, {"lines": [{"name": "door", "points": [[0, 0], [1, 1]]}]}) == {"door": (0, 0)}
    assert listed(tmp_path)[0]["lines"] == {"door (removed)": {"in": 1, "out": 0}}


@pytest.mark.parametrize(("source", "sender"), [("rtsp://127.0.0.1/a", "porch"), ("rtsp://127.0.0.1/b", "door")])
def test_the_waiting_buckets_of_a_renamed_or_removed_camera_are_sent(
    running, broker, subscriber, tmp_path, source, sender
):
    door = {"name": "door", "source": "rtsp://127.0.0.1/a", "lines": [GATE]}
    with running({"cameras": [door]}, state_dir=tmp_path) as device:
        cross(device.cameras[0], 0)
    with running(
        {"cameras": [door | {"name": "porch", "source": source}]}, broker=broker, state_dir=tmp_path
    ) as device:
        eventually(lambda: device.cameras[0].status(report(901)) or subscriber.payloads("buckets"))
        eventually(lambda: subscriber.payloads("cameras/door/lines/gate") == [b""])
        (bucket,) = heard(subscriber, "buckets")  # before the stop, which may send the open one too
    assert (bucket["camera_name"], bucket["lines"]["gate"]["in"]) == (sender, 1)
    assert listed(tmp_path)[0]["camera_name"] == sender
    assert "no camera 'gate'" in refusal(sceneshift("counts", "--state-dir", tmp_path, "--camera", "gate"))


def stand(outputs, second, *ids):
    outputs.frame(result(second, *(person(620 + 10 * (id % 10), id=id) for id in ids)))


def test_those_who_stand_in_a_zone_through_a_break_do_not_enter_again(running, broker, subscriber, tmp_path):
    with running(SITE, state_dir=tmp_path) as outputs:
        stand(outputs, 0, 1, 2)
    with running({"zones": [HALL | {"name": "lobby"}]}, broker=broker, state_dir=tmp_path) as outputs:
        stand(outputs, 10, 1, 2, 3)  # one more than there were
        outputs.camera_lost()
        stand(outputs, 100, 11, 12, 13)
        outputs.frame(result(120, ended=[11, 12, 13]), Condition("covered", 15, blind=True))
        stand(outputs, 200, 21)
        stand(outputs, 300, 21, 22)  # too late to be one of them
    eventually(lambda: b"offline" in subscriber.payloads("availability"))
    entered = [
        event["track"] for event in heard(subscriber, "events") if event["type"] == "enter" and "resumed" not in event
    ]
    assert (entered, heard(subscriber, "zones/lobby")[-1]["entries"]) == ([3, 22], 4)
    assert stored(tmp_path)[0]["zones"]["lobby"].items() >= {"entries": 4, "waits": 0}.items()


_ON_A_FULL_DISK = """
import os, pathlib, sys
from sceneshift.store.counts import Counting, CountStore
disk, gate = pathlib.Path(sys.argv[1]), ("lines", "gate")
CountStore._start = lambda _: None

def count_one(stamp):
    store = CountStore(disk, live=True)
    store.adopt({None: Counting(None, {gate: "[]"})})
    store.cameras[None].reach(stamp)
    store.cameras[None].count(gate, "in")
    store.write()
    store.archive()
    kept = [figures[gate + ("in",)] for _, figures in store.history(None).buckets(0, 9000)]
    print(store.cameras[None].places[gate].totals["in"], round(sum(kept)), "full" in (store.problem or ""))

count_one(0)
os.system(f"head -c 5M /dev/zero > {disk}/filler 2>/dev/null")
count_one(900), count_one(1800)  # each is cut off, as by a kill
(disk / "filler").unlink()
count_one(2700)
"""


def test_a_really_full_disk_is_reported_and_loses_no_count_through_kills(tmp_path):
    script = 'mount -t tmpfs -o size=4m tmpfs "$1" || exit 77; "$2" -c "$3" "$1"'
    private = [require_program("unshare"), "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    done = subprocess.run([*private, tmp_path, sys.executable, _ON_A_FULL_DISK], capture_output=True, text=True)
    if done.returncode == 77 or done.stderr.startswith("unshare:"):
        pytest.skip("this system allows no private mount")
    assert succeeded(done).stdout.splitlines() == ["1 1 False", "2 2 True", "3 3 True", "4 4 False"]
