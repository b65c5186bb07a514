import contextlib
import re
import signal
import socket
import subprocess

import cv2
import numpy as np
import pytest

from sceneshift.capture.footage import open_footage
from sceneshift.capture.recording import Clips
from sceneshift.values import Frame
from tests.support.agents import saved, small_artifact, toml
from tests.support.cameras import HttpCamera
from tests.support.certificates import issue
from tests.support.programs import AGENT, eventually, free_port, refusal, sceneshift, succeeded


def verdicts(report):
    return {part: verdict for verdict, part in re.findall(r"(?m)^(ok|warn|FAIL) +(\w+)", report)}


def test_doctor_passes_a_sound_setup_and_publishes_nothing(camera, broker, subscriber, tmp_path):
    arguments = ("--mqtt", broker.url, "--artifact", saved(small_artifact("a"), tmp_path), "--fps", 1)
    report = succeeded(sceneshift("doctor", camera.url, *arguments)).stdout
    assert {verdicts(report)[part] for part in ("config", "state", "camera", "broker", "speed")} == {"ok"}
    assert "480×360" in report
    assert subscriber.messages == []


@pytest.mark.slow
def test_doctor_says_when_a_sub_stream_would_do_with_or_without_a_running_agent(start_agent, camera, tmp_path):
    camera.pictures = [cv2.resize(picture, (1920, 1080)) for picture in camera.pictures]
    artifact = ("--artifact", saved(small_artifact("a"), tmp_path))
    alone = sceneshift("doctor", camera.url, *artifact).stdout
    agent = start_agent(camera.url, *artifact)
    agent.reaches(camera="ok")
    beside = sceneshift("doctor", camera.url, *artifact, "--state-dir", agent.state).stdout
    assert "running agent" in beside
    for report in (alone, beside):
        assert re.search(r"warn +stream +1920×1080 .*\n +fix: use the camera's sub-stream; \d+×\d+ or more", report)


def test_doctor_finds_every_fault_in_one_go_and_says_what_to_do(tmp_path):
    nobody = f"u:hunter2@127.0.0.1:{free_port()}"
    # A quick machine runs the smallest network at the highest `fps`, so one that takes twenty times as long is pinned.
    settings = {"source": f"rtsp://{nobody}/a", "combo": "stride-m2@800", "fps": 1000}
    (tmp_path / "c.toml").write_text(toml(**settings, mqtt={"url": f"mqtt://{nobody}"}, serial={"port": "/dev/none"}))
    done = sceneshift("doctor", "--config", tmp_path / "c.toml")
    assert done.returncode == 1
    assert re.findall(r"(?m)^FAIL +(\w+).*\n +fix: \w", done.stdout) == ["camera", "broker", "serial", "speed"]
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.slow
def test_doctor_tells_the_agents_own_live_view_from_a_taken_port(start_agent, camera, tmp_path):
    artifact = saved(small_artifact("a"), tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as other:
        settings = toml(live_view={"enabled": True, "port": other.getsockname()[1]})
        (tmp_path / "doctor.toml").write_text(settings)

        def verdict(state):
            arguments = ("--config", tmp_path / "doctor.toml", "--artifact", artifact, "--state-dir", state)
            return verdicts(sceneshift("doctor", *arguments).stdout)["live"]

        assert verdict(tmp_path / "unused") == "FAIL"
        agent = start_agent(camera.url, "--artifact", artifact, settings=settings)
        agent.reaches(camera="ok")
        assert verdict(agent.state) == "FAIL"
    eventually(lambda: "live view at" in agent.log)
    assert verdict(agent.state) == "ok"


def test_doctor_warns_of_an_https_camera_until_its_certificate_is_checked(tmp_path):
    authority = issue(tmp_path, "authority")
    (tmp_path / "c.toml").write_text(toml(camera={"ca_file": "authority.crt"}))
    with contextlib.closing(HttpCamera(certificate=issue(tmp_path, "camera", authority))) as camera:
        arguments = ("doctor", camera.url, "--artifact", saved(small_artifact("a"), tmp_path))
        (tmp_path / "off.toml").write_text("camera.verify = false")
        unchecked = verdicts(sceneshift(*arguments, "--config", tmp_path / "off.toml").stdout)
        checked = verdicts(sceneshift(*arguments, "--config", tmp_path / "c.toml").stdout)
    assert (unchecked["camera"], unchecked["https"]) == ("ok", "warn")
    assert (checked["camera"], checked.get("https")) == ("ok", None)


def test_a_hang_up_ends_the_recording_with_a_playable_clip(camera, tmp_path):
    command = [AGENT, "record", camera.url, "-o", tmp_path / "clips", "--seconds", "600"]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as recorder:
        eventually((tmp_path / "clips/.recording.mp4").exists)
        recorder.send_signal(signal.SIGHUP)
    assert recorder.returncode == 0
    assert [open_footage(path).size for path in (tmp_path / "clips").glob("clip-*.mp4")] == [camera.size]


def test_record_samples_footage(clip, tmp_path):
    succeeded(sceneshift("record", clip, "-o", tmp_path / "clips", "--seconds", 1, "--every", 2))
    clips = [open_footage(path) for path in sorted((tmp_path / "clips").iterdir())]
    assert [(footage.length, footage.fps, footage.size) for footage in clips] == [(15, 15, (480, 360))] * 2
    assert "already" in refusal(sceneshift("record", clip, "-o", tmp_path / "clips", "--max-mb", 0.001))


def test_record_borrows_the_running_agents_frames(start_agent, camera, tmp_path):
    settings = toml(camera={"rotate": 90})
    agent = start_agent(camera.url, "--artifact", saved(small_artifact("a"), tmp_path), settings=settings)
    agent.reaches(camera="ok")
    # With only the state directory to go by, the frames can have come from nowhere else.
    succeeded(sceneshift("record", "--state-dir", agent.state, "-o", tmp_path / "clips", "--seconds", 1, "--clips", 1))
    assert [open_footage(path).size for path in (tmp_path / "clips").iterdir()] == [camera.size[::-1]]


def test_the_cap_holds_at_every_moment_and_nothing_is_deleted(tmp_path):
    (tmp_path / "earlier.mp4").write_bytes(bytes(200_000))
    clips, noise = Clips(tmp_path, 1_500_000), np.random.default_rng(0)
    for number in range(1, 1000):
        clips.add(Frame(number, 0, 0, (320, 240), noise.integers(0, 255, (240, 320, 3), np.uint8)), 10)
        if number % 10 == 0 or clips.full:
            clips.end_clip()
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 1_500_000
        if clips.full:
            break
    assert clips.used > 1_000_000
    assert len(list(tmp_path.iterdir())) == clips.saved + 1
