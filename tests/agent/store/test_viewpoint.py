import shutil

import pytest

from sceneshift.capture.settings import CaptureSettings
from sceneshift.counting.places import Line
from sceneshift.counting.settings import CountingSettings
from sceneshift.runtime.health_check import HealthCheck
from sceneshift.store.viewpoint import FILE_NAME, StoredViewpoint
from sceneshift.values import View, Viewpoint
from tests.support.programs import ROOT

DOOR, STREET = Viewpoint(View(door=True, feet=False), 0.4), Viewpoint(View(turns=3), 0.2)


def test_a_stored_viewpoint_of_format_1_opens_for_its_own_camera_only(tmp_path):
    shutil.copy(ROOT / "tests/samples/viewpoint-1.json", tmp_path / FILE_NAME)
    assert StoredViewpoint(tmp_path, "0123456789abcdef").latest == DOOR
    assert StoredViewpoint(tmp_path, "another camera").latest is None


def test_the_first_verdict_is_written_at_once_and_later_ones_at_most_once_a_minute(tmp_path):
    stored, on_disk = StoredViewpoint(tmp_path, "a"), []
    for time, viewpoint in ((0, DOOR), (1, STREET), (2, DOOR), (62, DOOR), (200, Viewpoint(DOOR.view, 0.45))):
        stored.note(time, viewpoint)
        on_disk.append(StoredViewpoint(tmp_path, "a").latest)
    assert on_disk == [DOOR, STREET, STREET, DOOR, DOOR]


def test_new_places_unsettle_the_view_now_or_after_a_restart(tmp_path):
    def started(*lines):
        return HealthCheck(None, CaptureSettings(), CountingSettings(lines=lines), tmp_path)

    health, settled = started(), Viewpoint(View(), 0.2, b"edges")
    health.viewpoint.note(0, settled)
    door = Line(name="door", points=((0, 0.5), (1, 0.5)))
    assert (started().viewpoint.latest, started(door).viewpoint.latest) == (settled, None)
    health.redraw(CaptureSettings(), CountingSettings(lines=(door,)))
    assert (health.places, health.viewpoint.latest) == ((door.points,), Viewpoint(View(), 0.2))
    health.viewpoint.note(1, DOOR)
    assert started(door).viewpoint.latest == DOOR


@pytest.mark.parametrize(
    "content", ["", '{"format": 9}', '{"setup": "a", "viewpoint": {"view": {"turns": 7}, "height": 0}}']
)
def test_an_unusable_file_is_learnt_afresh(tmp_path, content):
    (tmp_path / FILE_NAME).write_text(content)
    assert StoredViewpoint(tmp_path, "a").latest is None
