"""Tiny TFLite and ONNX models with outputs of any shape, to stand in for other people's detectors."""

import io
import zipfile

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from onnx import helper, numpy_helper

from sceneshift.values.boxes import ious

SIZE = (96, 64)
CELLS = 8 * 12 + 4 * 6 + 2 * 3


def _table(kind, **fields):
    table = getattr(schema, f"{kind}T")()
    vars(table).update(fields)
    return table


def packed(model):
    builder = flatbuffers.Builder(0)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def network(*outputs, takes=("float32", 0, 0), gives=("float32", 0, 0), channels_first=False, echo=None):
    """Gives `outputs` whatever it sees, but adds the first input channel's mean at `echo`, a place in the first.

    `takes` and `gives` are type, scale and zero point.
    """
    tensors, buffers, operators, codes = [], [_table("Buffer")], [], []

    def tensor(shape, kind="float32", scale=0, zero=0, values=None):
        made = _table(
            "Tensor", name=f"t{len(tensors)}", shape=list(shape), type=getattr(schema.TensorType, kind.upper())
        )
        if scale:
            made.quantization = _table("QuantizationParameters", scale=[scale], zeroPoint=[zero])
        if values is not None:
            made.buffer = len(buffers)
            buffers.append(_table("Buffer", data=np.frombuffer(np.asarray(values, kind).tobytes(), np.uint8)))
        tensors.append(made)
        return len(tensors) - 1

    def operate(name, inputs, output):
        code = getattr(schema.BuiltinOperator, name)
        operators.append(_table("Operator", opcodeIndex=len(codes), inputs=inputs, outputs=[output]))
        codes.append(_table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code))
        return output

    shape = (1, 3, *SIZE[::-1]) if channels_first else (1, *SIZE[::-1], 3)
    entry = tensor(shape, *takes)
    real = operate("DEQUANTIZE", [entry], tensor(shape)) if takes[1] else entry
    means = operate("MEAN", [real, tensor([2], "int32", values=(2, 3) if channels_first else (1, 2))], tensor((1, 3)))
    results = []
    for values in outputs:
        values = np.asarray(values)[None]
        gains = np.zeros((*values.shape, 3))
        if echo and not results:
            gains[(0, *echo[0], 0)] = echo[1]
        constants = [tensor((values.size, 3), values=gains), tensor([values.size], values=values)]
        flat = operate("FULLY_CONNECTED", [means, *constants], tensor((1, values.size)))
        result = operate("RESHAPE", [flat, tensor([values.ndim], "int32", values=values.shape)], tensor(values.shape))
        results.append(operate("QUANTIZE", [result], tensor(values.shape, *gives)) if gives[1] else result)
    graph = _table("SubGraph", tensors=tensors, operators=operators, inputs=[entry], outputs=results)
    return packed(_table("Model", version=3, operatorCodes=codes, subgraphs=[graph], buffers=buffers))


def with_metadata(weights, text):
    """As Ultralytics appends it to a TFLite model."""
    with zipfile.ZipFile(content := io.BytesIO(weights), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("metadata.json", text)
    return content.getvalue()


def onnx_model(nodes, constants, outputs, shape, kind="float32", metadata=None):
    """Its input is `images`. A length in `shape` may be a name, which leaves it open."""
    code = helper.np_dtype_to_tensor_dtype(np.dtype(kind))
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("images", code, shape)],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(values), name) for name, values in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    helper.set_model_props(model, {key: str(value) for key, value in (metadata or {}).items()})
    return model.SerializeToString()


def onnx_network(*outputs, shape=(1, 3, *SIZE[::-1]), kind="float32", echo=None, metadata=None):
    """As `network`. With float16 in, it gives float16 too."""
    gives = np.dtype("float16" if kind == "float16" else "float32")
    nodes = [
        helper.make_node("Cast", ["images"], ["real"], to=helper.np_dtype_to_tensor_dtype(gives)),
        helper.make_node("Gather", ["real", "first"], ["channel"], axis=1 if shape[1] == 3 else -1),
        helper.make_node("ReduceMean", ["channel"], ["mean"], keepdims=0),
    ]
    constants = {"first": 0}
    for number, values in enumerate(outputs):
        values = np.asarray(values, gives)[None]
        gains = np.zeros_like(values)
        if echo and not number:
            gains[(0, *echo[0])] = echo[1]
        constants |= {f"values{number}": values, f"gains{number}": gains}
        nodes.append(helper.make_node("Mul", ["mean", f"gains{number}"], [f"echo{number}"]))
        nodes.append(helper.make_node("Add", [f"echo{number}", f"values{number}"], [f"output{number}"]))
    return onnx_model(nodes, constants, [f"output{number}" for number in range(len(outputs))], shape, kind, metadata)


def bright_cell_finder(multiple=32):
    """A convolutional YOLOX of open size, in ONNX: each white cell at stride 32 is a person who fills it.

    Like a real one, it fails unless the sides are multiples of its coarsest stride, `multiple`.
    """
    nodes = [
        helper.make_node("SpaceToDepth", ["images"], ["folded"], blocksize=multiple),
        helper.make_node("DepthToSpace", ["folded"], ["whole"], blocksize=multiple),
    ]
    constants = {"flat": [1, 6, -1], "bias": np.float32([0.5, 0.5, 0, 0, 0, 1])}
    for stride in (8, 16, 32):
        constants[f"kernel{stride}"] = kernel = np.zeros((6, 3, stride, stride), np.float32)
        kernel[4] = (stride == 32) / (255 * kernel[4].size)
        nodes.append(
            helper.make_node("Conv", ["whole", f"kernel{stride}", "bias"], [f"map{stride}"], strides=[stride] * 2)
        )
        nodes.append(helper.make_node("Reshape", [f"map{stride}", "flat"], [f"cells{stride}"]))
    nodes.append(helper.make_node("Concat", ["cells8", "cells16", "cells32"], ["columns"], axis=2))
    nodes.append(helper.make_node("Transpose", ["columns"], ["output"], perm=(0, 2, 1)))
    return onnx_model(nodes, constants, ["output"], ("batch", 3, "height", "width"))


def yolov5_table(box=(0.5, 0.5, 0.25, 0.5), scores=(0.8, 0.0), rows=3 * CELLS):
    """By centre and size. Another row is sure of its class, and not that anything is there."""
    table = np.zeros((rows, 5 + len(scores)))
    table[200] = (*box, 0.9, *np.divide(scores, 0.9))
    table[7, :6] = (*np.divide(box, 4), 0.05, 1)
    return table


def yolo26_table(*things):
    """Each thing is corners, score and class. By default, a person in the middle and something else."""
    things = things or ((0.375, 0.25, 0.625, 0.75, 0.8, 0), (0, 0, 0.2, 0.2, 0.7, 2))
    return np.vstack([things, np.zeros((300 - len(things), 6))])


def yolov8_table(box=(0.5, 0.5, 0.25, 0.5), scores=(0.8, 0.0)):
    """One thing in the middle of the picture, by centre and size."""
    table = np.zeros((4 + len(scores), CELLS))
    table[:, 17] = (*box, *scores)
    return table


def found_all(detections, boxes, score=0.3, iou=0.5):
    """Each box is covered by a confident detection."""
    return bool((ious(np.array(boxes, float), detections.boxes[detections.scores >= score]) >= iou).any(1).all())
