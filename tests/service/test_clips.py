"""Clips: what is kept, within which budgets, and who can fetch them."""

import json
import random
import shutil
import signal
import time

import cv2
import pytest
from nacl.public import PrivateKey, SealedBox
from nacl.signing import SigningKey

from sceneshift.config.parts import compose
from sceneshift.errors import BadInput
from sceneshift.mqtt.settings import MqttSettings
from sceneshift.protocol.pulls import Challenge, Listing, PullOrder, unseal
from sceneshift.protocol.signatures import UNSIGNED, public_key_text
from sceneshift.updates.clips import store as store_module
from sceneshift.updates.clips.lending import ClipLender, lend_clips
from sceneshift.updates.clips.ranking import Scene
from sceneshift.updates.clips.settings import ClipSettings
from sceneshift.updates.clips.store import ClipStore
from sceneshift_design.fleet.collection import Collection
from sceneshift_design.fleet.exchange import run_exchanges
from sceneshift_design.fleet.keys import write_key
from sceneshift_design.fleet.known_devices import KnownDevices
from sceneshift_design.fleet.session import Session
from tests.support.agents import toml
from tests.support.broker import Subscriber
from tests.support.devices import KEY, finished, outcomes
from tests.support.links import BadLink
from tests.support.programs import ROOT, eventually
from tests.support.scenes import picture

DAY = 86400


def scene(shade, strangeness=2.0, artifact="a", camera=None):
    return Scene(camera=camera, artifact=artifact, strangeness=strangeness, sketch=bytes([shade]) * 144)


def opened(folder, **settings):
    store = ClipStore(folder, ClipSettings(**{"enabled": True} | settings))
    store.open()
    return store


def offer(store, seen, size=1000):
    """As the keeper does. Returns what was recorded, if anything was."""
    if not (store.room() and store.wants(seen)):
        return None
    path = store.begin(store.room()) / "clip.mp4"
    path.write_bytes(content := random.randbytes(size))
    store.finish(path, seen)
    return content


def on_disk(folder):
    return sum(path.stat().st_size for path in folder.rglob("*.mp4"))


@pytest.fixture
def clock(monkeypatch):
    now = [20_000.5 * DAY]
    monkeypatch.setattr(store_module, "unix_time", lambda: now[0])
    return now


def test_the_strangest_scenes_stay_and_no_one_scene_takes_all_the_room(tmp_path):
    store = opened(tmp_path, count=3)
    for seen in (scene(0, 0.5), scene(50, 5), scene(52, 5), scene(54, 5), scene(100, 3)):
        assert offer(store, seen)
    assert sorted(clip.scene.strangeness for clip in store.clips) == [3, 5, 5]
    assert not offer(store, scene(50, 5.5))
    assert not offer(store, scene(200, 1))
    assert offer(store, scene(200, 1, artifact="b"))
    assert on_disk(tmp_path) == 3000


def test_the_budgets_hold_through_restarts_crashes_and_a_clock_that_is_set_back(tmp_path, clock):
    settings, written = {"count": 2, "max_mb": 6, "daily_mb": 9}, 0
    for number in range(10):
        store = opened(tmp_path, **settings)
        written += len(offer(store, scene(25 * number, 2.0**number), min(store.room(), 1_900_000)) or b"")
        assert on_disk(tmp_path) <= 4_000_000
    assert written == 9_000_000
    clock[0] -= DAY
    assert not opened(tmp_path, **settings).room()
    clock[0] += 2 * DAY
    crashes = 0
    while room := (store := opened(tmp_path, **settings)).room():
        (store.begin(room) / ".recording.mp4").write_bytes(b"unfinished")
        crashes += 1
    assert (crashes, len(store.clips), list(tmp_path.rglob(".*"))) == (5, 2, [])


def test_clips_go_when_they_are_old_when_the_budget_shrinks_and_with_the_consent(tmp_path, clock):
    store = opened(tmp_path)
    for shade in range(0, 200, 50):
        offer(store, scene(shade))
        clock[0] += 4 * DAY
    store.expire()
    assert on_disk(tmp_path) == 3000
    assert len(opened(tmp_path, count=2).clips) == on_disk(tmp_path) / 1000 == 2
    opened(tmp_path, enabled=False)
    assert not list(tmp_path.iterdir())


def test_the_stored_index_opens_and_a_damaged_one_starts_afresh(tmp_path):
    (folder := tmp_path / "clips").mkdir()
    shutil.copy(ROOT / "tests/samples/clips-format-1.json", folder / "index.json")
    (folder / "clip-20241004-120000-door-0a1b2c3d.mp4").write_bytes(b"video")
    assert [(clip.size, clip.scene.camera) for clip in opened(tmp_path).clips] == [(5, "door")]
    (folder / "index.json").write_bytes(b"\xff{")
    assert (opened(tmp_path).clips, on_disk(tmp_path)) == ((), 0)


def test_a_budget_too_small_for_its_clips_is_refused():
    with pytest.raises(BadInput, match="`max_mb` must be at least 9"):
        compose({"clips": {"enabled": True, "max_mb": 5}})


def test_an_order_is_answered_once_and_only_its_sender_can_read_the_answer(tmp_path):
    store, sent, secret = opened(tmp_path), [], PrivateKey.generate()
    offer(store, scene(0))

    def order(challenge, step, **more):
        return PullOrder(device="door", recipient=bytes(secret.public_key), challenge=challenge, step=step, **more)

    (lender := ClipLender(store, sent.append)).lend(order("", 1))
    challenge = unseal(sent.pop(), secret)[2].challenge
    lender.lend(genuine := order(challenge, 2, clip=store.clips[0].name, pieces=(0,)))
    assert unseal(sent[0], PrivateKey.generate()) is None
    assert len(unseal(sent.pop(), secret)[2].content) == 1000
    with pytest.raises(BadInput, match="replayed"):
        lender.lend(genuine)
    ClipLender(store, sent.append).lend(genuine)
    lender.lend(order(challenge, 3, clip="index.json", pieces=(0,)))
    assert [type(unseal(payload, secret)[2]) for payload in sent] == [Challenge, Listing]


def pulls_heard(listener):
    return len({json.loads(order[len(UNSIGNED) :])["recipient"] for order in listener.payloads("command")})


def test_a_pull_waits_for_a_device_that_is_between_two_connections(site, tmp_path):
    listener = Subscriber(site.broker)
    site.device("door").stop()
    eventually(lambda: b"offline" in listener.payloads("availability"))
    listener.close()
    back = site.device("door", start=False)
    lend_clips(opened(back.state), back.remote, back.link)
    with Session(MqttSettings(url=site.broker.url), ["door"], 60) as session:
        pull = Collection(session, "door", KEY, KnownDevices(tmp_path / "known", learn=True), tmp_path / "pulled")
        pull.begin()
        while pull.online is None:
            for heard in session.turn():
                pull.hear(heard)
        pull.tick(time.monotonic() + 3)
        assert (pull.online, pull.report) == (False, None)
        back.start()
        assert [report.outcome for report in run_exchanges(session, [pull])] == ["pulled"]


def test_a_pull_survives_restarts_and_a_bad_link_and_the_broker_sees_no_picture(site, tmp_path):
    listener, out = Subscriber(site.broker), tmp_path / "pulled"
    arguments = ("pull", "-o", out, "--device", "door")
    with BadLink(site.broker, breaks_after=400_000) as link:
        door, shed, link.stops_at = site.device("door", link.url), site.device("shed"), 600_000
        store = opened(door.state)
        contents = {offer(store, scene(shade), size) for shade, size in ((0, 1_000_000), (99, 64_000))}
        lend_clips(store, door.remote, door.link)
        lend_clips(None, shed.remote, shed.link)
        first = site.begin(*arguments)
        eventually(lambda: link.carried >= link.stops_at)
        first.kill()
        link.stops_at = 800_000
        second = site.begin(*arguments)
        # What the first had asked for may fill the link before the second has begun.
        eventually(lambda: link.carried >= link.stops_at and pulls_heard(listener) == 2)
        lend_clips(store, door.remote, door.link)  # as after the agent's restart
        link.cut()
        code, lines = finished(second)
        assert (code, lines["door"]["outcome"]) == (0, "pulled")
        assert lines["door"]["bytes"] < 1_000_000
        assert {path.read_bytes() for path in (out / "door").iterdir()} == contents

        _, lines = site.run(*arguments, "shed", "typo")
        assert lines["door"]["detail"].startswith("0 new of its 2 clips")
        assert (lines["shed"]["outcome"], lines["typo"]["outcome"]) == ("refused", "offline")
        assert "consent" in lines["shed"]["detail"]
        site.key.unlink()
        write_key(site.key, SigningKey(bytes(range(32))))
        assert outcomes(site.run(*arguments)) == (1, {"door": "refused"})
    listener.close()
    traffic = b"".join(message.payload for message in listener.messages)
    assert len(traffic) > 1_000_000
    assert not any(content[at : at + 16] in traffic for content in contents for at in (0, 40_000))


def test_clips_are_taken_only_from_the_holder_of_the_device_s_key(site, tmp_path):
    def pull(*more):
        return site.run("pull", "-o", tmp_path / "pulled", "--device", "door", *more)[1]["door"]

    door = site.device("door")
    (elsewhere := tmp_path / "elsewhere").mkdir()
    own, other = opened(door.state), opened(elsewhere)
    offer(other, scene(0))
    lend_clips(own, door.remote, door.link)
    assert public_key_text(own.key) in pull()["detail"]
    assert (door.state / "device.key").stat().st_mode & 0o077 == 0
    lend_clips(other, door.remote, door.link)  # as from another client of the broker, under the device's name
    assert "somebody else may be answering" in pull()["detail"]
    (keys := tmp_path / "keys.txt").write_text("# the fleet\r\n")
    assert "has no key for it" in pull("--device-keys", keys)["detail"]
    assert not list((tmp_path / "pulled").rglob("*clip*"))
    keys.write_text(f"{public_key_text(other.key)} door\r\n")
    assert pull("--device-keys", keys)["detail"].startswith("1 new")


def test_a_reply_for_one_pull_is_no_good_in_another(tmp_path):
    sent, first, second = [], PrivateKey.generate(), PrivateKey.generate()
    order = PullOrder(device="door", recipient=bytes(first.public_key), challenge="", step=1)
    ClipLender(opened(tmp_path), sent.append).lend(order)
    assert unseal(sent[0], first)
    assert unseal(SealedBox(second.public_key).encrypt(SealedBox(first).decrypt(sent[0])), second) is None


@pytest.mark.slow
def test_an_agent_keeps_each_cameras_clips_only_while_its_owner_consents(start_agent, camera, site, tmp_path):
    camera.pictures = [cv2.resize(picture(time / 15), (1280, 960)) for time in range(15)]
    flashing = {"trusted_keys": [public_key_text(KEY)]}
    settings = toml(device="door", fps=1, effort="thrifty", combo="stride-s@224", flashing=flashing)
    settings += f'\n[[cameras]]\nname = "hall"\nsource = "{camera.url}"\n[clips]\nseconds = 2\nenabled = false'
    agent = start_agent("--mqtt", site.broker.url, settings=settings)

    def consent(given):
        agent.config.write_text(f"{agent.config.read_text().rpartition('enabled')[0]}enabled = {given}")
        agent.process.send_signal(signal.SIGHUP)

    agent.reaches(clips=None, camera="ok")
    assert not (agent.state / "clips").exists()
    consent("true")
    agent.reaches(clips=1)
    assert outcomes(site.run("pull", "-o", tmp_path / "out", "--device", "door")) == (0, {"door": "pulled"})
    (path,) = (tmp_path / "out/door").glob("clip-*-hall-*.mp4")
    video = cv2.VideoCapture(str(path))
    assert 1 <= video.get(cv2.CAP_PROP_FRAME_COUNT) / video.get(cv2.CAP_PROP_FPS) <= 4
    first = video.read()[1]  # the clip may begin at any of the camera's pictures
    assert min(cv2.absdiff(first, cv2.resize(each, (960, 720))).mean() for each in camera.pictures) < 10
    consent("false")
    eventually(lambda: not (agent.state / "clips").exists())
    assert outcomes(site.run("pull", "-o", tmp_path / "out", "--device", "door")) == (1, {"door": "refused"})
