"""An exception that nobody foresaw ends no thread unseen."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sceneshift.capture.footage import open_footage
from sceneshift.capture.newest import NewestFrame
from sceneshift.capture.playback import RealtimePlayback
from sceneshift.capture.reading import Footage
from sceneshift.capture.tap import Tap
from sceneshift.capture.web_camera import HttpFeed
from sceneshift.runtime.frame_sharing import lend_frames
from tests.support.cameras import next_frame
from tests.support.programs import eventually


def fail(*_):
    raise KeyError("hunter2")


def test_the_camera_is_opened_again(watch, camera, monkeypatch, caplog):
    with monkeypatch.context() as patch:
        patch.setattr(HttpFeed, "advance", fail)
        source = watch(camera.url)
        assert "unexpected KeyError in fail" in eventually(lambda: source.problem)
    assert next_frame(source).size == camera.size
    assert "hunter2" not in caplog.text


def test_playback_raises_it_where_frames_are_read(clip, monkeypatch):
    monkeypatch.setattr(Footage, "reader", fail)
    source = RealtimePlayback(open_footage(clip))
    source.start()
    with pytest.raises(KeyError):
        eventually(lambda: source.read(0.1) or source.finished)


def test_the_lender_is_free_for_the_next_borrower(watch, camera, monkeypatch, caplog):
    source = watch(camera.url)
    monkeypatch.setattr(NewestFrame, "take", fail)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        lend_frames({None: source}, theirs)
        eventually(lambda: not source.tap.in_use)
    assert "lending frames" in caplog.text


def test_only_one_of_many_borrowers_gets_the_tap(monkeypatch):
    """Each is held up between finding it free and taking it."""
    monkeypatch.setattr("sceneshift.capture.tap.NewestFrame", lambda: time.sleep(0.02) or NewestFrame())
    tap = Tap()
    with ThreadPoolExecutor(8) as pool:
        assert sum(frames is not None for frames in pool.map(Tap.claim, [tap] * 8)) == 1
    tap.release()
    assert tap.claim()
