import itertools
import json
import subprocess

import cv2
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from sceneshift.detectors.kinds import build_detector
from sceneshift.errors import BadInput
from sceneshift.values.family import SCORE_FLOOR
from sceneshift_design.datasets.sequence import open_sequence
from sceneshift_design.detector_files import read_family
from tests.support.networks import (
    CELLS,
    found_all,
    network,
    onnx_network,
    packed,
    with_metadata,
    yolo26_table,
    yolov5_table,
    yolov8_table,
)
from tests.support.programs import SHARED, needs_shared, require_peers
from tests.support.scenes import SIZE, TWO_WALKERS, picture

MIDDLE = np.array([[360, 160, 240, 320]])  # in a frame ten times the model's size
SSD = ([[0.25, 0.375, 0.75, 0.625], [0, 0, 1, 1], [0, 0, 1, 1]], [0, 1, 0], [0.8, 0.7, 0.6], 2)


@pytest.fixture
def detect(tmp_path):
    def run(weights, keys="", image=None):
        name = "model.tflite" if weights[4:8] == b"TFL3" else "model.onnx"
        (tmp_path / name).write_bytes(weights)
        (tmp_path / "mine.toml").write_text(f'model = "{name}"\n{keys}')
        family = read_family(tmp_path / "mine.toml")
        image = np.zeros((640, 960, 3), np.uint8) if image is None else image
        return build_detector(family, family.sizes[0], image.shape[1::-1])(image)

    return run


def yolox_table(*, decoded):
    table = np.zeros((CELLS, 7))
    table[:, 0] = np.linspace(0, 96, CELLS) * decoded
    # Row 1, column 2 at stride 16.
    box = (48, 32, 24, 32) if decoded else (1, 1, np.log(1.5), np.log(2))
    table[96 + 6 + 2] = (*box, 0.9, 0.8 / 0.9, 0)
    return table


def yolox_maps():
    maps = [np.zeros((64 // stride, 96 // stride, channels)) for stride in (32, 16, 8) for channels in (4, 1)]
    maps[2][1, 2], maps[3][1, 2] = (1, 1, np.log(1.5), np.log(2)), 0.8
    return maps


def yolov8_in_pixels():
    table = yolov8_table((48, 32, 24, 32))
    table[0] = 48
    return table


LAYOUTS = {
    "ssd": SSD,
    "yolox": [yolox_table(decoded=False)],
    "yolox, decoded": [yolox_table(decoded=True)],
    "yolox, maps": yolox_maps(),
    "yolov8": [yolov8_table()],
    "yolov8, pixels": [yolov8_in_pixels()],
    "yolov5": [yolov5_table()],
    "yolov5, pixels": [yolov5_table((48, 32, 24, 32))],
    "yolov5, one class": [yolov5_table(scores=[0.8])],
    "yolov5, four strides": [yolov5_table(rows=3 * (CELLS + 2))],
    "yolov5, with raw maps": [*(np.zeros((3, 64 // n, 96 // n, 7)) for n in (8, 16, 32)), yolov5_table()],
    "yolo26": [yolo26_table()],
    "yolo26, pixels": [yolo26_table((36, 16, 60, 48, 0.8, 0))],
}


@pytest.mark.parametrize("outputs", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("build", [network, onnx_network])
def test_each_layout_is_recognised_and_decoded(detect, build, outputs):
    found = detect(build(*outputs))
    assert found.boxes == pytest.approx(MIDDLE, abs=0.01)
    assert found.scores == pytest.approx([0.8])


def test_the_post_process_outputs_may_come_in_any_order(detect):
    for outputs in itertools.permutations(SSD):
        assert detect(network(*outputs)).boxes == pytest.approx(MIDDLE)


def test_a_certain_person_is_not_taken_for_class_one(detect):
    assert detect(network(SSD[0], [1, 1, 1], [0, 0, 0], 1)).scores.tolist() == [1]


@pytest.mark.parametrize("gives", [("int8", 1 / 250, -128), ("uint8", 1 / 240, 5)])
def test_quantised_outputs_are_read(detect, gives):
    assert detect(network(yolov8_table(), gives=gives)).boxes == pytest.approx(MIDDLE, abs=4)


def test_a_transposed_table_needs_its_layout_named(detect):
    assert detect(network(yolov8_table().T), 'layout = "yolov8"').boxes == pytest.approx(MIDDLE)


def test_ultralytics_metadata_settles_shapes_that_look_like_yoloxs(detect):
    transposed = onnx_network(yolov8_table().T, metadata={"author": "Ultralytics"})
    short = onnx_network(yolo26_table()[:CELLS], metadata={"author": "Ultralytics", "end2end": True})
    for weights in (transposed, short):
        assert detect(weights).boxes == pytest.approx(MIDDLE)


NAMES = {"names": {0: "helmet", 1: "Person"}}


@pytest.mark.parametrize(
    "weights",
    [
        with_metadata(network(yolov8_table(scores=(0.3, 0.7))), json.dumps(NAMES)),
        with_metadata(network(yolov5_table(scores=(0.3, 0.7))), str({"stride": 32, "names": ["helmet", "person"]})),
        onnx_network(yolo26_table((0, 0, 9, 9, 0.7, 1), (0, 0, 9, 9, 0.3, 0)), metadata=NAMES),
    ],
    ids=["json", "python", "onnx"],
)
def test_the_person_class_comes_from_the_metadata_unless_it_is_stated(detect, weights):
    assert detect(weights).scores == pytest.approx([0.7])
    assert detect(weights, "person_class = 0").scores == pytest.approx([0.3])


@pytest.mark.parametrize("text", ["person\nbicycle", "", "[1, 2]", '{"names": 80}', b"\xff"])
def test_other_metadata_is_ignored(detect, text):
    assert detect(with_metadata(network(yolov8_table()), text)).boxes == pytest.approx(MIDDLE)


def test_a_model_of_rotated_boxes_is_refused(detect):
    with pytest.raises(BadInput, match="task is 'obb'"):
        detect(onnx_network(yolov8_table(), metadata={"author": "Ultralytics", "task": "obb"}))


def test_people_that_an_end_to_end_model_tells_apart_stay_apart(detect):
    assert len(detect(network(yolo26_table((10, 0, 40, 60, 0.8, 0), (12, 0, 42, 60, 0.7, 0)))).scores) == 2


def test_scores_that_are_quantised_with_class_numbers_are_refused(detect):
    assert detect(network(yolov5_table(), gives=("uint8", 1 / 240, 5))).boxes == pytest.approx(MIDDLE, abs=4)
    with pytest.raises(BadInput, match=r"steps of 0\.31.*float outputs"):
        detect(network(yolo26_table(), gives=("int8", 79 / 255, -128)))


def test_only_the_person_class_is_reported(detect):
    weights = network(yolov8_table(scores=(0.0, 0.7)))
    assert not len(detect(weights).scores)
    assert detect(weights, "person_class = 1").scores == pytest.approx([0.7])
    with pytest.raises(BadInput, match="classes are 0 to 1"):
        detect(weights, "person_class = 2")


@pytest.mark.parametrize(
    ("options", "keys", "seen"),
    [
        ({}, "", 0.8),
        ({"channels_first": True}, "", 0.8),
        ({"takes": ("int8", 1 / 255, -128)}, "", 0.8),
        ({"takes": ("uint8", 1 / 255, 0)}, "", 0.8),
        ({"takes": ("int16", 1 / 32767, 0)}, "", 0.8),
        ({}, 'colours = "bgr"', 0.2),
        ({}, 'pixels = "-1..1"', 0.6),
        ({"takes": ("int8", 1 / 127, 0)}, 'pixels = "0..1"', 0.8),
    ],
)
def test_pixels_reach_the_model_as_it_expects_them(detect, options, keys, seen):
    """The model's score is the mean of its first channel, and the picture is 20% blue and 80% red."""
    weights = network(yolov8_table(scores=(0, 0)), echo=((4, 17), 1), **options)
    found = detect(weights, keys, np.full((64, 96, 3), (51, 0, 204), np.uint8))
    assert found.scores == pytest.approx([seen], abs=0.005)


def test_a_frame_of_another_shape_is_letterboxed_unless_told_otherwise(detect):
    weights, wide = network(yolov8_table((0.5, 0.25, 0.25, 0.25))), np.zeros((320, 960, 3), np.uint8)
    assert detect(weights, image=wide).boxes == pytest.approx(np.array([[360, 80, 240, 160]]))
    assert detect(weights, "letterbox = false", wide).boxes == pytest.approx(np.array([[360, 40, 240, 80]]))


def test_ultralytics_models_get_the_frame_in_the_middle(detect):
    found = detect(network(yolov5_table((0.5, 0.5, 0.25, 0.25))), image=np.zeros((320, 960, 3), np.uint8))
    assert found.boxes == pytest.approx(np.array([[360, 80, 240, 160]]))


@pytest.mark.parametrize("box", [(np.nan, 0.5, 0.2, 0.2), (0.5, 0.5, -0.2, 0.2), (0.5, 0.5, 0.2, np.inf)])
@pytest.mark.filterwarnings("ignore:invalid value")
def test_impossible_boxes_never_reach_the_tracker(detect, box):
    assert not len(detect(network(yolov8_table(box))).scores)


@pytest.mark.parametrize(
    "outputs",
    [
        [np.zeros(1001)],
        [np.zeros((3, 64 // stride, 96 // stride, 85)) for stride in (8, 16, 32)],
        [np.zeros((300, 38)), np.zeros((16, 24, 32))],
        [np.zeros((CELLS, 4)), np.zeros((CELLS, 90))],
    ],
    ids=["classifier", "yolov5 without its last layer", "segmentation", "ssd without post-processing"],
)
def test_an_unknown_layout_is_refused_with_its_shapes(detect, outputs):
    with pytest.raises(BadInput, match=f"mine.toml: unknown layout: outputs of {len(outputs[0])}"):
        detect(network(*outputs))


def test_a_layout_that_is_not_the_models_is_refused(detect):
    with pytest.raises(BadInput, match="not in the ssd layout"):
        detect(network(yolov8_table()), 'layout = "ssd"')


@needs_shared
@pytest.mark.parametrize("name", ["ssd_mobilenet_v1_coco_quant", "yolox_nano_416x256_int8"])
def test_real_models_find_people_whatever_their_outputs_order(detect, name):
    weights = (SHARED / f"models/peers/{name}.tflite").read_bytes()
    found = detect(weights, image=picture())
    assert found_all(found, [walker.box(0) for walker in TWO_WALKERS])
    assert (found.boxes[:, :2] < SIZE).all()
    model = schema.ModelT.InitFromPackedBuf(weights, 0)
    model.subgraphs[0].outputs = list(model.subgraphs[0].outputs)[::-1]
    np.testing.assert_array_equal(detect(packed(model), image=picture()).boxes, found.boxes)


_BASELINE = """
import json, sys, cv2, baselines
detect = baselines.ultralytics(sys.argv[1])
print(json.dumps([[values.tolist() for values in detect(cv2.imread(path))] for path in sys.argv[2:]]))
"""


@needs_shared
@pytest.mark.parametrize("peer", ["yolo26n@320", "yolo26n@640", "yolo11n@640"])
def test_real_ultralytics_exports_give_the_baselines_boxes(tmp_path, peer):
    images = [next(open_sequence(SHARED / "sequences" / name).images()) for name in ("TUD-Stadtmitte", "MOT16-09")]
    paths = [tmp_path / f"{number}.bmp" for number in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        cv2.imwrite(str(path), image)
    command = [require_peers(), "-B", "-c", _BASELINE, peer, *paths]
    expected = json.loads(subprocess.run(command, cwd=SHARED / "tools", capture_output=True, check=True).stdout)
    family = read_family(SHARED / f"models/peers/{peer.replace('@', '_')}_int8.tflite")
    for image, (corners, scores) in zip(images, expected, strict=True):
        found = build_detector(family, family.sizes[0], image.shape[1::-1])(image)
        theirs = np.column_stack([corners, np.multiply(scores, 100)])[np.greater(scores, SCORE_FLOOR)]
        ours = np.column_stack([found.boxes[:, :2], found.boxes[:, :2] + found.boxes[:, 2:], 100 * found.scores])
        assert len(ours) == len(theirs) >= 4
        assert np.abs(theirs[:, None] - ours).max(2).min(1).max() < 0.01
