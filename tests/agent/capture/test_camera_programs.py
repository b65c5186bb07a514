import os
import sys

import cv2
import pytest

from sceneshift.capture.jpeg_stream import cut_frame
from sceneshift.capture.pipe import PipeFeed
from sceneshift.capture.settings import CameraSettings
from tests.support.cameras import next_frame
from tests.support.programs import eventually, require_program
from tests.support.scenes import picture

JPEG = cv2.imencode(".jpg", picture())[1].tobytes()
LISTING = """Available cameras
-----------------
0 : imx219 [3280x2464 10-bit RGGB] (/base/soc/i2c0mux/i2c@1/imx219@10)
    Modes: 'SRGGB10_CSI2P' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]
                             1640x1232 [41.85 fps - (0, 0)/3280x2464 crop]
                             1920x1080 [47.57 fps - (680, 692)/1920x1080 crop]
                             3280x2464 [21.19 fps - (0, 0)/3280x2464 crop]
           'SRGGB8' : 640x480 [206.65 fps - (1000, 752)/1280x960 crop]
                      1640x1232 [41.85 fps - (0, 0)/3280x2464 crop]
1 : imx477 [4056x3040] (/base/soc/i2c0mux/i2c@1/imx477@1a)
    Modes: 'SRGGB10_CSI2P' : 1332x990 [120.05 fps - (696, 528)/2664x1980 crop]
           'SRGGB12_CSI2P' : 2028x1080 [50.03 fps - (0, 440)/4056x2160 crop]
                             2028x1520 [40.01 fps - (0, 0)/4056x3040 crop]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def write(name, script):
        (tmp_path / name).write_text(f"#!{sys.executable}\nimport os, sys, time\n{script}")
        (tmp_path / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    return write


@pytest.mark.parametrize(
    ("source", "settings", "mode"),
    [
        ("rpicam", {}, "1640:1232:10"),
        ("rpicam", {"width": 640, "height": 480}, "1640:1232:10"),
        ("rpicam", {"width": 1920, "height": 1080, "fps": 15}, "3280:2464:10"),
        ("rpicam", {"fps": 90}, "640:480:10"),
        ("rpicam:1", {"fps": 50}, "2028:1080:12"),
        ("rpicam:1", {"width": 640, "height": 480}, "2028:1520:12"),
        ("rpicam", {"sensor_mode": "1920:1080"}, "1920:1080"),
        ("rpicam", {"sensor_mode": "auto"}, ""),
    ],
)
def test_a_pi_camera_gets_the_widest_view_that_its_rate_allows(watch, install, tmp_path, source, settings, mode):
    install(
        "rpicam-vid",
        f"if '--list-cameras' in sys.argv: sys.exit(print({LISTING!r}))\n"
        f"open('{tmp_path}/arguments', 'w').write(' '.join(sys.argv))\nos.write(1, {JPEG!r})\ntime.sleep(600)",
    )
    next_frame(watch(source, timeout=60, **settings))
    assert (tmp_path / "arguments").read_text().partition("--mode ")[2].partition(" ")[0] == mode


def test_gstreamer_is_stopped_so_that_it_shuts_its_pipeline_down():
    elements = "videotestsrc pattern=snow ! video/x-raw,format=I420,width=640,height=480 ! jpegenc ! fdsink"
    feed = PipeFeed([require_program("gst-launch-1.0"), "-q", *elements.split()], CameraSettings(timeout=60))
    feed.closing_seconds = 60
    for _ in range(10):
        feed.advance()
    feed.interrupt()
    feed.close()
    assert feed._process.returncode == 0


def test_gstreamers_fault_is_reported_by_its_cause(watch, install, tmp_path):
    real = require_program("gst-launch-1.0")
    install("gst-launch-1.0", f"os.execv({real!r}, 'gst -q filesrc location={tmp_path}/none ! fdsink'.split())")
    source = watch("jetson")
    assert "Resource not found" in eventually(lambda: source.problem)


def test_a_frame_cut_short_costs_only_itself_and_a_thumbnail_is_no_frame():
    thumbnail = b"Exif\0\0" + cv2.imencode(".jpg", picture()[:8, :8])[1].tobytes()
    with_thumbnail = JPEG[:2] + b"\xff\xe1" + (len(thumbnail) + 2).to_bytes(2, "big") + thumbnail + JPEG[2:]
    stream, buffer, frames = JPEG[:3000] + JPEG + b"log" + with_thumbnail + JPEG, bytearray(), []
    for at in range(0, len(stream), 7):
        buffer += stream[at : at + 7]
        frames += filter(None, [cut_frame(buffer)])
    assert frames == [JPEG, with_thumbnail, JPEG]
