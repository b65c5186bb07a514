import json
import zipfile

import numpy as np
import pytest

from sceneshift_design.datasets.sequence import TEACHER_NOTE, TRUTH, open_sequence
from sceneshift_design.labelling.review import export_for_review
from tests.support.programs import refusal, succeeded
from tests.support.scenes import write_sequence

BOX, ELSEWHERE = [10, 10, 20, 50], [200, 10, 20, 50]


@pytest.fixture
def site(tmp_path):
    folder = write_sequence(tmp_path / "site/front door", frames=6)
    (folder / TEACHER_NOTE).write_text("Model-labelled")
    export_for_review({folder: open_sequence(folder).labels}, tmp_path / "site/to-correct")
    return tmp_path / "site"


def test_both_programs_get_the_same_boxes(site):
    coco, tasks = (json.loads((site / "to-correct" / n).read_text()) for n in ("cvat-coco.json", "label-studio.json"))
    assert all((site / "to-correct/images" / picture["file_name"]).is_file() for picture in coco["images"])
    assert tasks[0]["data"]["image"] == "/data/local-files/?d=images/front%20door-frame000001.jpg"
    shares = [
        [box["value"][key] for key in ("x", "y", "width", "height")] for box in tasks[0]["predictions"][0]["result"]
    ]
    assert np.multiply(shares, (4.8, 3.6) * 2) == pytest.approx(np.array([a["bbox"] for a in coco["annotations"][:2]]))


@pytest.mark.parametrize(
    ("member", "name"),
    [
        ("annotations/instances_default.json", "front door-frame000003.jpg"),  # CVAT
        ("result.json", "images/0a1b2c3d__front%20door-frame000003.jpg"),  # Label Studio
    ],
)
def test_an_export_flows_back_in(workstation, site, tmp_path, member, name):
    coco = {
        "categories": [{"id": 0, "name": "distractor"}, {"id": 1, "name": "person"}],
        "images": [{"id": 0, "file_name": name, "width": 480, "height": 360}],
        "annotations": [{"image_id": 0, "category_id": n, "bbox": box} for n, box in enumerate([BOX, ELSEWHERE])],
    }
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr(member, json.dumps(coco))
    folder, results = site / "front door", []
    before = (folder / TRUTH).read_text()
    for _ in range(2):
        said = succeeded(workstation("correct", site, tmp_path / "export.zip")).stderr
        assert "took 1 corrected frame into 1 sequence in" in said
        results.append((folder / TRUTH).read_text())
    labels = open_sequence(folder).labels
    assert labels.boxes[labels.rows_of(3)].tolist() == [BOX, ELSEWHERE]
    assert labels.scored[labels.rows_of(3)].tolist() == [False, True]
    assert results[0] == results[1]
    assert (folder / "gt/corrected-frames.txt").read_text() == "3\n"
    assert (folder / "gt/before-corrections.txt").read_text() == before


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("door-frame000006", "gate-frame000006", "is not a frame from to-correct/"),
        ("frame000006", "frame000099", "has no frame 99"),
        ('"width": 480', '"width": 960', "is it other footage?"),
        ('"annotations"', '"shapes"', "is not a COCO export"),
    ],
)
def test_a_wrong_export_is_refused_and_changes_nothing(workstation, site, old, new, words):
    export, before = site / "export.json", (site / "front door" / TRUTH).read_text()
    export.write_text((site / "to-correct/cvat-coco.json").read_text().replace(old, new))
    assert words in refusal(workstation("correct", site, export))
    assert (site / "front door" / TRUTH).read_text() == before
