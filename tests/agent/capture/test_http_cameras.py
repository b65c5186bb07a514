import contextlib

import pytest

from sceneshift.capture.feeds import CameraFault, HttpFeed
from sceneshift.capture.settings import CameraSettings
from sceneshift.errors import BadInput
from tests.support.cameras import HttpCamera, blanked, next_frame
from tests.support.certificates import issue
from tests.support.programs import eventually

SPOILERS = {
    "blank": blanked,
    "cut short": lambda part: part[: len(part) // 2],
    "no headers": lambda part: part[50:],
    "empty": lambda part: part.partition(b"Content-Length")[0] + b"Content-Length: 0\r\n\r\n",
}


def follow(source, frames):
    """The numbers of that many frames, with the camera never out."""
    numbers = [next_frame(source).number]
    while len(numbers) < frames:
        numbers += [frame.number] if (frame := source.read(0.01)) else []
        assert (source.state, source.problem) == ("ok", None)
    return numbers


def test_a_corrupt_jpeg_costs_one_frame(camera):
    camera.spoil = lambda number, part: blanked(part) if number % 10 == 9 else part
    damaged = []
    with contextlib.closing(HttpFeed(camera.url, CameraSettings(timeout=30))) as feed:
        for _ in range(21):
            feed.advance()
            damaged.append((image := feed.image()) is None)
            assert image is None or image.shape[1::-1] == camera.size
    assert (damaged, camera.streams) == ([number % 10 == 9 for number in range(21)], 1)


@pytest.mark.parametrize("address", ["url", "snapshot_url"])
@pytest.mark.parametrize("spoiler", SPOILERS)
def test_no_damage_to_one_frame_is_an_outage(watch, camera, address, spoiler):
    camera.spoil = lambda number, part: SPOILERS[spoiler](part) if number % 8 == 7 else part
    numbers = follow(watch(getattr(camera, address), timeout=30, snapshot_fps=30), 20)
    assert numbers == sorted(set(numbers))


@pytest.mark.parametrize("digest", [False, True])
@pytest.mark.parametrize("address", ["url", "snapshot_url"])
def test_basic_and_digest_logins_work_for_streams_and_snapshots(watch, address, digest):
    with contextlib.closing(HttpCamera("admin:secret", digest)) as camera:
        url = getattr(camera, address)
        assert len(follow(watch(url.replace("//", "//admin:secret@"), timeout=30, snapshot_fps=30), 4)) == 4
        refused = watch(url.replace("//", "//admin:wrong@"))
        assert "password" in eventually(lambda: refused.problem)


@pytest.mark.parametrize("address", ["url", "snapshot_url"])
def test_a_camera_that_gives_only_damaged_frames_is_lost_until_it_mends(watch, camera, address):
    source = watch(getattr(camera, address), timeout=0.5)
    next_frame(source)
    camera.spoil = lambda _, part: blanked(part)
    eventually(lambda: source.state == "lost")
    camera.spoil = lambda _, part: part
    eventually(lambda: source.state == "ok")


def test_the_configured_pixel_aspect_comes_before_turning(watch, camera):
    frame = next_frame(watch(camera.url, pixel_aspect=2, rotate=90))
    assert frame.size == frame.image.shape[1::-1] == (360, 960)


@pytest.fixture
def authority(tmp_path):
    (folder := tmp_path / "a; b|c's").mkdir()
    return issue(folder, "authority")


@pytest.fixture
def https_camera(tmp_path, authority):
    with contextlib.closing(HttpCamera(certificate=issue(tmp_path, "camera", authority))) as camera:
        yield camera


def test_an_unchecked_certificate_still_connects_with_a_warning(watch, https_camera, caplog):
    assert next_frame(watch(https_camera.url)).size == https_camera.size
    assert "certificate is not checked" in caplog.text


@pytest.mark.parametrize("address", ["url", "snapshot_url"])
def test_a_certificate_of_the_named_authority_is_accepted(watch, https_camera, authority, address, caplog):
    assert len(follow(watch(getattr(https_camera, address), ca_file=authority[0], timeout=30), 3)) == 3
    assert "certificate" not in caplog.text


def test_another_authority_or_name_is_refused_before_any_request(watch, https_camera, authority, tmp_path):
    for url, settings, reason in (
        (https_camera.url.replace("localhost", "127.0.0.1"), {"ca_file": authority[0]}, "mismatch"),
        (https_camera.url, {"verify": True}, "issuer"),
        (https_camera.url, {"ca_file": issue(tmp_path, "other")[0]}, "issuer"),
    ):
        source = watch(url, **settings)
        assert reason in eventually(lambda source=source: source.problem)
    with pytest.raises(CameraFault):  # the connection that would carry the password is checked as well
        HttpFeed(https_camera.url, CameraSettings())
    assert https_camera.streams == 0


def test_a_check_that_cannot_be_made_is_refused(watch, https_camera, authority):
    with pytest.raises(BadInput, match="only with an https"):
        watch("rtsps://127.0.0.1/camera", verify=True)
    with pytest.raises(BadInput, match="no certificate"):
        watch(https_camera.url, ca_file=authority[1])
    with pytest.raises(ValueError, match="no effect"):
        CameraSettings(verify=False, ca_file=authority[0])
