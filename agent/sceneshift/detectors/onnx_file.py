"""What an ONNX file holds, and the picture that it takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from sceneshift.detectors.network import LARGEST_SIDE
from sceneshift.errors import BadInput
from sceneshift.values import Size

_INPUT_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.UINT8)


@dataclass(frozen=True)
class PictureInput:
    name: str
    dtype: np.dtype[Any]
    channels_first: bool
    size: Size  # 0 for a side that the file leaves open


def read_onnx(weights: bytes) -> onnx.ModelProto:
    try:
        model = onnx.load_model_from_string(weights)
    except Exception as error:  # protobuf's, which is only onnx's dependency
        raise BadInput("this is not an ONNX model, or it is cut short") from error
    if not model.graph.output:
        raise BadInput("this is not an ONNX model, or it is cut short")
    if _has_external_data(model):
        raise BadInput(
            "this model keeps its weights in another file (external data); "
            'make one file of them with onnx.save(onnx.load("MODEL.onnx"), "WHOLE.onnx")'
        )
    if any(output.type.WhichOneof("value") not in (None, "tensor_type") for output in model.graph.output):
        raise BadInput("this model gives lists or maps, where a detector gives tensors")
    return model


def picture_input(model: onnx.ModelProto) -> PictureInput:
    entries = _inputs(model)
    shapes = [[max(axis.dim_value, 0) for axis in entry.type.tensor_type.shape.dim] for entry in entries]
    shape = shapes[0] if len(shapes) == 1 else []
    if len(shape) != 4 or shape[0] > 1 or 3 not in (shape[1], shape[3]) or max(shape) > LARGEST_SIDE:
        takes = " and ".join("×".join(str(length or "any") for length in each) or "any shape" for each in shapes)
        raise BadInput(
            f"this model takes {takes or 'nothing'}, not one colour picture of up to {LARGEST_SIDE} pixels a side"
        )
    if (kind := entries[0].type.tensor_type.elem_type) not in _INPUT_TYPES:
        raise BadInput("the model's input must be float32, float16 or uint8")
    channels_first = shape[1] == 3
    height, width = shape[2:] if channels_first else shape[1:3]
    return PictureInput(entries[0].name, helper.tensor_dtype_to_np_dtype(kind), channels_first, (width, height))


def fix_input(model: onnx.ModelProto, size: Size | None) -> PictureInput:
    """Changes the model to take one picture, with `size` for the sides that it left open."""
    entry = picture_input(model)
    width, height = (own or asked for own, asked in zip(entry.size, size or (0, 0), strict=True))
    if not (width and height):
        raise BadInput("this model leaves its input's size open, and none is given")
    shape = (1, 3, height, width) if entry.channels_first else (1, height, width, 3)
    for axis, length in zip(_inputs(model)[0].type.tensor_type.shape.dim, shape, strict=True):
        axis.dim_value = length
    return picture_input(model)


def _inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """Older exporters list the weights among the inputs."""
    weights = {tensor.name for tensor in model.graph.initializer}
    return [entry for entry in model.graph.input if entry.name not in weights]


def _has_external_data(part: Any) -> bool:
    """Tensors also hide in attributes, subgraphs and functions."""
    if isinstance(part, TensorProto):
        return part.data_location == TensorProto.EXTERNAL
    values = (value for field, value in part.ListFields() if field.message_type)
    children = (child for value in values for child in ([value] if hasattr(value, "ListFields") else value))
    return any(map(_has_external_data, children))
