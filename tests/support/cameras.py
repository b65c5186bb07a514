"""Cameras on loopback that can be killed and frozen: a real RTSP server, and Motion JPEG over HTTP."""

import base64
import contextlib
import itertools
import os
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import pytest

from tests.support.peer import Peer
from tests.support.scenes import SIZE, Walker, picture

STANDING = (Walker(150, 330, 240), Walker(350, 320, 220, shirt=(140, 80, 30)))
_SYSTEM_PYTHON = "/usr/bin/python3"


class RtspCamera(Peer):
    def __init__(self, folder):
        check = [_SYSTEM_PYTHON, "-c", "import gi; gi.require_version('GstRtspServer', '1.0')"]
        if not Path(_SYSTEM_PYTHON).exists() or subprocess.run(check, capture_output=True).returncode:
            missing = "the packages in .ci/packages/service.txt are not installed"
            (pytest.fail if os.environ.get("SCENESHIFT_NO_SKIPS") else pytest.skip)(missing)
        super().__init__()
        self._picture = folder / "view.jpg"
        self.url = f"rtsp://127.0.0.1:{self.port}/camera"
        cv2.imwrite(str(self._picture), picture(walkers=STANDING))

    def start(self, size=(320, 240)):
        script = Path(__file__).with_name("rtsp_server.py")
        return self.launch([_SYSTEM_PYTHON, script, str(self.port), self._picture, *map(str, size)])


class HttpCamera:
    """Sends `pictures` round and round at 15 fps, while `flowing` is set."""

    def __init__(self, login=None):
        self.pictures = [picture(walkers=STANDING) + shade for shade in range(2)]
        self.flowing, self._closed = threading.Event(), False
        self.flowing.set()
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if login and self.headers["Authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}":
                    self.send_response(401)
                    self.send_header("WWW-Authenticate", 'Basic realm="camera"')
                    self.end_headers()
                    return
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                with contextlib.suppress(OSError):
                    camera._stream(self.wfile)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url, self.size = f"http://127.0.0.1:{self._server.server_port}/video", SIZE
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self._closed = True
        self.flowing.set()
        self._server.shutdown()
        self._server.server_close()

    def _stream(self, client):
        for count in itertools.count():
            if self.flowing.wait() and self._closed:
                return
            pictures = self.pictures
            jpeg = cv2.imencode(".jpg", pictures[count % len(pictures)])[1].tobytes()
            client.write(b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg))
            time.sleep(1 / 15)


@pytest.fixture
def camera():
    with contextlib.closing(HttpCamera()) as serving:
        yield serving


@pytest.fixture
def rtsp_camera(tmp_path):
    """Not yet started."""
    serving = RtspCamera(tmp_path)
    yield serving
    serving.kill()
