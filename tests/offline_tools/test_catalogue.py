import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sceneshift_design.catalogue import bundled_catalogue, read_catalogue
from sceneshift_design.detectors import choose_families
from tests.support.networks import network, onnx_network, yolov8_table
from tests.support.programs import SHARED, design, needs_shared, refusal, succeeded

MODEL = network(yolov8_table())


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        content = MODEL[::-1] if self.path == "/changed" else MODEL
        self.send_response({"/moved": 302, "/gone": 404}.get(self.path, 200))
        self.send_header("Location", "/model")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:100] if self.path == "/cut" else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror():
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def fetch(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def run(path="/model", name="tiny", url=None):
        url = url or f"http://127.0.0.1:{mirror.server_port}{path}"
        entry = f'summary = "s"\nlicence = "MIT"\nurl = "{url}"\nsha256 = "{hashlib.sha256(MODEL).hexdigest()}"\n'
        (tmp_path / "catalogue.toml").write_text(f'["{name}"]\n{entry}')
        return design("models", name, "--catalogue", tmp_path / "catalogue.toml", "-o", tmp_path / "models")

    return run


def test_the_list_gives_address_hash_and_licence():
    text = succeeded(design("models")).stdout
    entries = json.loads(succeeded(design("models", "--json")).stdout)
    assert len(entries) >= 3
    for entry in entries:
        assert entry["url"].startswith("https://")
        assert all(entry[key] in text for key in ("name", "url", "sha256", "licence"))


@needs_shared
def test_the_ssds_hash_is_the_real_files():
    content = (SHARED / "models/peers/ssd_mobilenet_v1_coco_quant.tflite").read_bytes()
    assert read_catalogue(bundled_catalogue())["ssd-mobilenet-v1"].sha256 == hashlib.sha256(content).hexdigest()


def test_a_download_is_ready_for_the_sweep(fetch, tmp_path):
    assert str(tmp_path / "models/tiny.toml") in succeeded(fetch("/moved")).stdout
    (family,) = choose_families(str(tmp_path / "models/tiny.toml"))
    assert (family.name, family.weights) == ("tiny", MODEL)


def test_the_catalogues_onnx_model_is_ready_for_the_sweep(mirror, tmp_path):
    """A stand-in is already in the folder, so nothing is fetched."""
    (tmp_path / "yolox-nano.onnx").write_bytes(weights := onnx_network(yolov8_table()))
    listed = read_catalogue(bundled_catalogue())["yolox-nano"]
    text = bundled_catalogue().read_text().replace(listed.sha256, hashlib.sha256(weights).hexdigest())
    (tmp_path / "catalogue.toml").write_text(text.replace("https://", f"http://127.0.0.1:{mirror.server_port}/"))
    succeeded(design("models", "yolox-nano", "--catalogue", tmp_path / "catalogue.toml", "-o", tmp_path))
    assert choose_families(str(tmp_path / "yolox-nano.toml"))[0].kind == "onnx"


def test_a_second_download_fetches_nothing_and_keeps_the_users_edits(fetch, mirror, tmp_path):
    succeeded(fetch())
    (tmp_path / "models/tiny.toml").write_text("edited")
    succeeded(fetch())
    assert mirror.requests == ["/model"]
    assert (tmp_path / "models/tiny.toml").read_text() == "edited"


@pytest.mark.parametrize(("path", "cause"), [("/changed", "SHA-256"), ("/cut", "100 bytes"), ("/gone", "404")])
def test_a_failed_download_leaves_nothing(fetch, tmp_path, path, cause):
    finished = fetch(path)
    assert (finished.returncode, finished.stderr.count("\n")) == (1, 1)
    assert cause in finished.stderr
    assert not list((tmp_path / "models").iterdir())


def test_another_file_of_that_name_is_left_alone(fetch, tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/tiny.tflite").write_text("mine")
    assert "exists" in refusal(fetch())
    assert (tmp_path / "models/tiny.tflite").read_text() == "mine"


def test_a_catalogue_names_only_web_addresses_and_plain_files(fetch, mirror, tmp_path):
    assert "url" in refusal(fetch(url=(tmp_path / "catalogue.toml").as_uri()))
    assert "key" in refusal(fetch(name="../tiny"))
    assert not mirror.requests


def test_an_unknown_name_lists_the_known():
    assert "efficientdet-lite0" in refusal(design("models", "nonesuch"))
