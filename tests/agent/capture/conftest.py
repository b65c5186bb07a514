import contextlib

import pytest

from sceneshift.capture.opening import open_source
from sceneshift.capture.settings import CameraSettings, CaptureSettings
from tests.support.cameras import camera, rtsp_camera  # noqa: F401


@pytest.fixture
def watch(monkeypatch):
    monkeypatch.setenv("OPENCV_FFMPEG_CAPTURE_OPTIONS", "")  # so that what a camera sets there is undone
    monkeypatch.delenv("OPENCV_FFMPEG_CAPTURE_OPTIONS")
    with contextlib.ExitStack() as stack:

        def start(source, **settings):
            opened = open_source(CaptureSettings(source=source, camera=CameraSettings(**settings)))
            stack.callback(opened.close)
            opened.start()
            return opened

        yield start
