"""People and things cut out of photographs by SAM (Kirillov et al. 2023), loaded by name from the Hugging Face hub."""

import functools
import itertools
from collections.abc import Iterator
from typing import cast

import cv2
import numpy as np
import torch
import transformers
from numpy.random import Generator

from sceneshift.errors import BadInput
from sceneshift.values import Floats, Image
from sceneshift.values.boxes import areas
from sceneshift_design.labelling.detr import Detr
from sceneshift_design.labelling.teachers import DEFAULT_TEACHER
from sceneshift_design.precision import has_bfloat16
from sceneshift_design.training.figures import Figure, cut_out
from sceneshift_design.training.photos import Photo, shared_areas

MODEL = "facebook/sam-vit-base"
_SIDE, _PATCH, _OWN_SIDE = 224, 16, 1024  # one of its attention windows, at a twentieth of its usual cost
_MARGIN = 0.08
_SMALLEST = 110  # pixels on the longer side
_LONGEST_KEPT = 144
_ANIMALS = ("dog", "cat", "bird", "horse", "sheep", "cow", "bear")
_THINGS = (*_ANIMALS, "car", "truck", "bus", "bicycle", "motorcycle", "potted plant", "suitcase")
_SURE, _SMALLEST_THING, _THING_FILL = 0.95, 80, (0.25, 0.9)
_LEAST_QUALITY = 0.8  # by SAM's own estimate
_FILL = (0.35, 0.85)  # of the box; outside that, the mask is of a garment or of the scenery
_MEAN, _DEVIATION = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)


def cut_out_figures(photos: list[Photo], most: int, random: Generator) -> Iterator[Figure]:
    people = [(photo.image, box) for photo in photos for box in _clear_people(photo)]
    segmenter = _segmenter()
    figures = (segmenter(*people[index]) for index in random.permutation(len(people)))
    return itertools.islice(filter(None, figures), most)


def cut_out_things(photos: list[Photo], most: int, random: Generator) -> Iterator[Figure]:
    """The animals, vehicles, plants and luggage that DETR finds in photographs of nobody."""
    segmenter, finder = _segmenter(), Detr(DEFAULT_TEACHER)
    images = (photos[index].image for index in random.permutation(len(photos)) if not len(photos[index].boxes))
    things = ((image, box) for image in images for box in _subject(finder, image))
    return itertools.islice(filter(None, (segmenter(image, box, person=False) for image, box in things)), most)


def _subject(finder: Detr, image: Image) -> Floats:
    """The largest alone, if there is one. In so small a picture DETR also boxes its parts."""
    found = finder.subjects(image, _THINGS)
    boxes = found.boxes[(found.scores >= _SURE) & (found.boxes[:, 2:].max(1) >= _SMALLEST_THING)]
    boxes = boxes[np.argsort(-areas(boxes))[:1]]
    return np.asarray(np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def _clear_people(photo: Photo) -> Iterator[Floats]:
    """Large, certain, with their heads in the picture, and hardly touched by anybody."""
    for box, certainty in zip(photo.boxes, np.broadcast_to(photo.certainty, len(photo.boxes)), strict=True):
        size = box[2:] - box[:2]
        apart = shared_areas(photo.boxes, box).sum() < 1.35 * size.prod()
        if certainty == 1 and apart and size.max() >= _SMALLEST and box[1] > 2 and size[0] < 1.3 * size[1]:
            yield box


@functools.cache
def _segmenter() -> "_Segmenter":
    return _Segmenter()


class _Segmenter:
    def __init__(self) -> None:
        try:
            self._model = transformers.SamModel.from_pretrained(MODEL).eval()
        except OSError as error:
            raise BadInput(f"cannot load {MODEL}: {str(error).splitlines()[0]}") from error
        cells, encoder = _SIDE // _PATCH, self._model.vision_encoder
        encoder.patch_embed.image_size = (_SIDE, _SIDE)
        places = torch.nn.functional.interpolate(encoder.pos_embed.permute(0, 3, 1, 2), (cells, cells), mode="area")
        encoder.pos_embed = torch.nn.Parameter(places.permute(0, 2, 3, 1))
        self._model.prompt_encoder.image_embedding_size = (cells, cells)
        self._model.config.prompt_encoder_config.image_embedding_size = cells
        self._bfloat16 = has_bfloat16()

    def __call__(self, image: Image, box: Floats, *, person: bool = True) -> Figure | None:
        size = box[2:] - box[:2]
        zooms = _SIDE * (1 - 2 * _MARGIN) / size
        crop = cv2.warpAffine(
            image,
            np.c_[np.diag(zooms), _SIDE * _MARGIN - box[:2] * zooms],
            (_SIDE, _SIDE),
            borderMode=cv2.BORDER_REPLICATE,
        )
        pixels = torch.from_numpy((crop[..., ::-1] - np.array(_MEAN)) / _DEVIATION).float().permute(2, 0, 1)[None]
        prompt = _OWN_SIDE * torch.tensor([[[_MARGIN, _MARGIN, 1 - _MARGIN, 1 - _MARGIN]]])
        with torch.inference_mode(), torch.autocast("cpu", enabled=self._bfloat16):
            answer = self._model(pixel_values=pixels, input_boxes=prompt, multimask_output=False)
        kept = np.rint(size * min(_LONGEST_KEPT / size.max(), 1)).astype(int).tolist()
        inner = slice(round(_SIDE * _MARGIN), -round(_SIDE * _MARGIN))
        logits = cv2.resize(answer.pred_masks[0, 0, 0].float().numpy(), (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)
        mask = cv2.resize(logits[inner, inner], kept) > 0
        spans = min(mask.any(0).mean() + 0.15, mask.any(1).mean()) > 0.9
        least, most = _FILL if person else _THING_FILL
        if not least < mask.mean() < most or not spans or (person and answer.iou_scores.item() < _LEAST_QUALITY):
            return None
        colours = cv2.resize(crop[inner, inner], kept, interpolation=cv2.INTER_AREA)
        cut = cast(Image, np.dstack([colours, np.full(mask.shape, 255, np.uint8)]) * mask[..., None])
        return cut_out(cut, person=person)
