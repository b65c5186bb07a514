"""DETR (Carion et al. 2020), loaded by name from the Hugging Face hub, or from a folder."""

import logging
import os
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
import transformers

from sceneshift.errors import BadInput
from sceneshift.values import Detections, Image
from sceneshift.values.family import SCORE_FLOOR
from sceneshift_design.precision import has_bfloat16

RECIPE = "600-800-1333/2"
"""Part of the cache's key, in place of this file's digest, since an hour of its work is not redone for a comment."""

_SHORT_SIDE, _LONGEST_SIDE = (600, 800), 1333
_CLOSE_UP_SIDE, _SUBJECT_SIDE = 320, 352
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Detr:
    def __init__(self, name: str) -> None:
        transformers.logging.set_verbosity_error()
        for client in ("httpx", "httpx2"):  # they log every request
            logging.getLogger(client).setLevel(logging.WARNING)
        transformers.logging.disable_progress_bar()
        if os.environ.get("OMP_NUM_THREADS") == "1":  # our own default, which suits small networks only
            torch.set_num_threads(
                len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
            )
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._model = _load(name).to(self._device, memory_format=torch.channels_last)
        if "person" not in self._model.config.label2id:
            raise BadInput(f"the teacher {name} has no class called person")
        self._bfloat16 = self._device == "cpu" and has_bfloat16()

    def __call__(self, image: Image) -> Detections:
        height, width = image.shape[:2]
        short = min(width, height)
        scale = min(np.clip(short, *_SHORT_SIDE) / short, _LONGEST_SIDE / max(width, height))
        return self._detect(image, scale)

    def close_up(self, image: Image) -> Detections:
        return self._detect(image, _CLOSE_UP_SIDE / len(image))

    def subjects(self, image: Image, classes: Sequence[str]) -> Detections:
        """Things of COCO's `classes`, if they are large in the picture."""
        return self._detect(image, _SUBJECT_SIDE / max(image.shape), classes)

    def _detect(self, image: Image, scale: float, classes: Sequence[str] = ("person",)) -> Detections:
        wanted = [self._model.config.label2id[name] for name in classes]
        height, width = image.shape[:2]
        size = (max(round(width * scale), 32), max(round(height * scale), 32))
        resized = cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
        pixels = torch.from_numpy((resized[..., ::-1] / 255 - _MEAN) / _DEVIATION).float().permute(2, 0, 1)
        with torch.inference_mode():
            with torch.autocast("cpu", enabled=self._bfloat16):
                queries = self._model.model(pixel_values=pixels[None].to(self._device)).last_hidden_state[0].float()
            # The heads stay in full precision, or a box's place would be rounded to a 256th of the frame.
            scores = self._model.class_labels_classifier(queries).softmax(-1)[:, wanted].sum(1).double().cpu().numpy()
            boxes = self._model.bbox_predictor(queries).sigmoid().double().cpu().numpy() * ((width, height) * 2)
        boxes[:, :2] -= boxes[:, 2:] / 2
        return Detections(boxes[scores >= SCORE_FLOOR], scores[scores >= SCORE_FLOOR])


def _load(name: str) -> Any:
    """On transformers' own ResNet-50. The checkpoint asks for timm's, which would bring in torchvision as well."""
    try:
        backbone = transformers.ResNetConfig(out_features=["stage4"])
        config = transformers.DetrConfig.from_pretrained(name, backbone_config=backbone)
        model, report = transformers.DetrForObjectDetection.from_pretrained(
            name, config=config, key_mapping=_timm_to_native(), output_loading_info=True, use_safetensors=True
        )
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise BadInput(f"cannot load the teacher {name} (--teacher bundled needs no download): {cause}") from error
    if report["missing_keys"]:
        raise BadInput(f"the teacher {name} is not a DETR with a ResNet-50")
    return model


def _timm_to_native() -> dict[str, str]:
    names = {"conv1": "embedder.embedder.convolution", "bn1": "embedder.embedder.normalization"}
    block = {"downsample.0": "shortcut.convolution", "downsample.1": "shortcut.normalization"}
    for layer in range(3):
        block |= {f"conv{layer + 1}": f"layer.{layer}.convolution", f"bn{layer + 1}": f"layer.{layer}.normalization"}
    for stage in range(4):
        names |= {rf"layer{stage + 1}\.(\d+)\.{a}": rf"encoder.stages.{stage}.layers.\1.{b}" for a, b in block.items()}
    return {rf"backbone\.(?:conv_encoder\.)?model\.{old}\.": f"backbone.model.{new}." for old, new in names.items()}
