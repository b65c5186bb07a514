import json

import cv2
import numpy as np
import pytest

from sceneshift.errors import BadInput
from sceneshift_design.datasets.sequence import open_sequence, open_sequences
from tests.support.scenes import write_sequence


def write_picture(path, size=(64, 48), grey=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", np.full((size[1], size[0], 3), grey, np.uint8))[1].tobytes())


def write_frames(folder, name, numbers=range(1, 13)):
    for number in numbers:
        write_picture(folder / "img1" / name.format(number), grey=number)
    (folder / "gt").mkdir()
    (folder / "gt/gt.txt").write_text("2,1,5,5,10,30,1,1,1\n")
    return folder


def test_unpadded_names_in_a_foreign_folder_without_seqinfo_are_the_same_footage(tmp_path):
    clean = open_sequence(write_frames(tmp_path / "clean", "{:06}.png"))
    untidy = open_sequence(write_frames(tmp_path / "Straße 入口", "bild_{}.PNG"))
    assert [image[0, 0, 0] for image in untidy.images()] == list(range(1, 13))
    assert (untidy.digest, untidy.footage.name) == (clean.digest, "Straße 入口")


def test_a_missing_frame_is_refused(tmp_path):
    with pytest.raises(BadInput, match=r"5\.png: the frames' numbers skip"):
        open_sequence(write_frames(tmp_path, "{}.png", [1, 2, 3, 5, 6, 7]))


def test_footage_of_another_size_than_seqinfo_states_is_refused(tmp_path):
    (write_frames(tmp_path, "{}.png") / "seqinfo.ini").write_text("[Sequence]\nimWidth=32\nimHeight=24\n")
    with pytest.raises(BadInput, match="says 32×24, but the frames are 64×48"):
        open_sequence(tmp_path)


def test_a_folder_of_sequences_stands_for_them_all(tmp_path):
    for name in ("b", "a"):
        write_sequence(tmp_path / name, frames=2)
    assert [sequence.footage.name for sequence in open_sequences([tmp_path])] == ["a", "b"]


SIZES = {"a.png": (200, 100), "b.png": (200, 100), "c.png": (400, 400)}
BOXES = [[20, 10, 40, 50], [25, 25, 25, 50]]  # the second is c's, at a quarter of its size


def write_coco(folder, **changes):
    for name, size in SIZES.items():
        write_picture(folder / "images" / name, size)
    coco = {
        "images": [{"id": name, "file_name": name, "width": w, "height": h} for name, (w, h) in SIZES.items()],
        "categories": [{"id": 1, "name": "dog"}, {"id": 7, "name": "person"}],
        "annotations": [
            {"image_id": "c.png", "category_id": 7, "bbox": [100, 100, 100, 200]},
            {"image_id": "a.png", "category_id": 7, "bbox": [20, 10, 40, 50]},
            {"image_id": "b.png", "category_id": 1, "bbox": [1, 1, 9, 9]},
        ],
    }
    (folder / "annotations").mkdir()
    (folder / "annotations/instances_default.json").write_text(json.dumps(coco | changes, indent=1))
    return folder


def write_yolo(folder):
    for name, size in SIZES.items():
        write_picture(folder / "images/train" / name, size)
    (folder / "labels/train").mkdir(parents=True)
    (folder / "labels/train/a.txt").write_text("1 0.2 0.35 0.2 0.5\n0 0.5 0.5 0.1 0.1\n")
    (folder / "labels/train/c.txt").write_text("1 0,375 0,5 0,25 0,5\n")
    (folder / "data.yaml").write_text("names:\n  0: dog\n  1: person\n")
    return folder


@pytest.mark.parametrize("write", [write_coco, write_yolo, lambda folder: next(write_coco(folder).glob("*/*.json"))])
def test_stills_of_any_size_are_fitted_into_one_with_their_labels(tmp_path, write):
    stills = open_sequence(write(tmp_path))
    assert stills.footage.stills
    assert [image.shape for image in stills.images()] == [(100, 200, 3)] * 3
    assert (stills.labels.frames.tolist(), stills.labels.ids.tolist()) == ([1, 3], [1, 2])
    assert np.allclose(stills.labels.boxes, BOXES)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"annotations": [{"image_id": "x", "category_id": 7, "bbox": [1, 1, 2, 2]}]}, "image 'x', which is not"),
        ({"annotations": [{"image_id": "a.png", "category_id": 7, "bbox": [1]}]}, r"annotations\[0\]\.bbox"),
        ({"images": [{"id": 1, "file_name": "gone.png"}]}, "cannot find gone"),
        ({"images": [{"id": 1, "file_name": "a.png", "width": 9, "height": 9}]}, "was labelled at 9×9"),
    ],
)
def test_malformed_coco_is_refused_with_the_place(tmp_path, changes, cause):
    with pytest.raises(BadInput, match=rf"instances_default\.json: .*{cause}"):
        open_sequence(write_coco(tmp_path, **changes))


def test_yolo_boxes_in_pixels_are_refused_by_line(tmp_path):
    (write_yolo(tmp_path) / "labels/train/a.txt").write_text("1 0.2 0.35 0.2 0.5\n1 40 35 40 50\n")
    with pytest.raises(BadInput, match=r"a\.txt:2: YOLO boxes are shares"):
        open_sequence(tmp_path)


@pytest.mark.parametrize("name", ["yard/street.yaml", "yard/street.yml", "yard/settings/street.yaml", "yard.yaml"])
def test_yolo_s_yaml_may_have_any_name(tmp_path, name):
    folder = write_yolo(tmp_path / "yard")
    (folder / "hyp.yaml").write_text("lr0: 0.01\n")
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (folder / "data.yaml").rename(tmp_path / name)
    assert np.allclose(open_sequence(folder).labels.boxes, BOXES)


def test_of_yamls_that_disagree_the_folder_s_namesake_is_read_or_none(tmp_path):
    folder = write_yolo(tmp_path / "yard")
    (folder / "data.yaml").rename(folder / "street.yaml")
    (folder / "other.yaml").write_text("names: [person, dog]\n")
    with pytest.raises(BadInput, match=r"other\.yaml, street\.yaml list different classes"):
        open_sequence(folder)
    (folder / "street.yaml").rename(folder / "yard.yaml")
    assert np.allclose(open_sequence(folder).labels.boxes, BOXES)


def test_unnamed_classes_are_warned_of(tmp_path, caplog):
    (write_yolo(tmp_path) / "data.yaml").unlink()
    assert len(open_sequence(tmp_path).labels.boxes) == 1
    assert "class 0 is taken for people" in caplog.text


def test_boxes_without_area_cost_only_themselves(tmp_path, caplog):
    boxes = [[5, 5, 9, 0], BOXES[0], [5, 5, 0, 9]]
    coco = write_coco(
        tmp_path / "coco", annotations=[{"image_id": "a.png", "category_id": 7, "bbox": b} for b in boxes]
    )
    assert np.allclose(open_sequence(coco).labels.boxes, BOXES[:1])
    assert "annotations[0]: a box without width or height is left out (2 in all)" in caplog.text
    (write_yolo(tmp_path / "yolo") / "labels/train/b.txt").write_text("1 0.5 0.5 0.1 0\n")
    assert np.allclose(open_sequence(tmp_path / "yolo").labels.boxes, BOXES)
    assert "b.txt:1: a box without" in caplog.text
