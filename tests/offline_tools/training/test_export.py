import importlib.resources
from dataclasses import replace

import numpy as np
import pytest

from sceneshift.errors import BadInput
from sceneshift.values.history import with_changes
from sceneshift_design.training.export import Model, check, export, sample_tensors
from sceneshift_design.training.flatbuffer import tflite_of
from sceneshift_design.training.graph import OUTPUTS, Convolution, operations_of
from sceneshift_design.training.quantise import Calibration, Grid, calibrate, closest_grid, integer_kernel
from sceneshift_design.training.shapes import SHAPES, STRIDES
from sceneshift_design.training.weights import load_weights

BUNDLED = importlib.resources.files("sceneshift_models")


@pytest.fixture(scope="module")
def exported(stride_s, pictures):
    return export(stride_s, pictures)


def test_int8_stays_close_to_float(exported):
    _, agreement = exported
    assert 0 < agreement.score_error < 0.03
    assert 0 < agreement.box_error < 0.03


@pytest.mark.parametrize(("height", "width"), [(32, 32), (96, 416), (224, 64)])
def test_the_model_takes_pixels_minus_128_at_any_multiple_of_32(exported, height, width):
    image = np.zeros((height, width, 3), np.uint8)
    model = Model(exported[0], image)
    model(image)
    assert model.input["dtype"] == np.int8
    assert model.input["quantization"] == pytest.approx((1 / 255, -128))
    outputs = model.interpreter.get_output_details()
    assert {output["dtype"] for output in outputs} == {np.int8}
    expected = [[1, height // stride, width // stride, channels] for stride in STRIDES for channels in (1, 4)]
    assert [output["shape"].tolist() for output in outputs] == expected


def test_xnnpack_takes_the_whole_graph(exported, pictures):
    model = Model(exported[0], pictures[0])
    (delegated,) = (node for node in model.interpreter._get_ops_details() if node["op_name"] == "DELEGATE")
    assert model.input["index"] in delegated["inputs"]
    assert set(delegated["outputs"]) == {output["index"] for output in model.interpreter.get_output_details()}
    assert len(delegated["outputs"]) == len(OUTPUTS)


def test_the_check_refuses_a_badly_calibrated_model(stride_s, pictures):
    operations = operations_of(stride_s)
    sound = calibrate(operations, sample_tensors(operations, pictures[:4]))
    clipped = replace(sound, grids=sound.grids | {"stages.0.2": Grid.spanning(0, 0.05)})
    with pytest.raises(BadInput, match="strays from the float"):
        check(tflite_of(operations, clipped), tflite_of(operations), pictures[4:8])


@pytest.mark.parametrize("name", SHAPES)
def test_a_bundled_model_is_the_export_of_its_bundled_weights(name, pictures):
    weights = load_weights(BUNDLED / f"{name}.npz")
    inputs = [with_changes(picture, None) if weights.shape.history else picture for picture in pictures[:6]]
    agreement = check((BUNDLED / f"{name}.tflite").read_bytes(), tflite_of(operations_of(weights)), inputs)
    assert weights.shape == SHAPES[name]
    assert agreement.score_error < 0.03


def test_a_grid_holds_zero_and_both_ends():
    grid = Grid.spanning(-1, 4.1)
    assert (grid.step, grid.zero) == (pytest.approx(0.02), -78)
    assert grid.rounded(np.array([-9, 0, 0.029, 9])) == pytest.approx([-1, 0, 0.02, 4.1])


def test_a_lone_outlier_is_clipped_for_finer_steps():
    values = np.append(np.linspace(0, 1, 1_000_000), 2).astype(np.float32)
    assert closest_grid(values).step < 0.7 * 2 / 255


def test_each_filter_has_its_own_scale_and_the_bias_absorbs_the_rounding():
    kernel = np.array([[127, 1.4], [0.127, -0.05], [0, 0]], np.float32).reshape(3, 1, 1, 2)
    convolution = Convolution("out", "in", kernel, np.array([0, 0, 3], np.float32))
    integer = integer_kernel(convolution, Calibration({"in": Grid(0.1, 0)}, {"in": np.array([1, 5], np.float32)}))
    assert integer.kernel.reshape(3, 2).tolist() == [[127, 1], [127, -50], [0, 0]]
    # Rounding 1.4 to 1 loses 0.4 times a mean input of 5. The dead filter keeps its bias.
    assert integer.bias * integer.steps * 0.1 == pytest.approx([2, 0, 3], abs=1e-3)
