"""Tiny TFLite models with outputs of any shape, to stand in for other people's detectors."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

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


def yolov8_table(box=(0.5, 0.5, 0.25, 0.5), scores=(0.8, 0.0)):
    """One thing in the middle of the picture, by centre and size."""
    table = np.zeros((4 + len(scores), CELLS))
    table[:, 17] = (*box, *scores)
    return table


def found_all(detections, boxes, score=0.3, iou=0.5):
    """Each box is covered by a confident detection."""
    return bool((ious(np.array(boxes, float), detections.boxes[detections.scores >= score]) >= iou).any(1).all())
