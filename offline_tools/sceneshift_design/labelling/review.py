"""The frames that are most worth a person's time, written for CVAT and for Label Studio."""

import json
import urllib.parse
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from sceneshift.capture.footage import open_footage
from sceneshift.system.storage import write_atomically
from sceneshift.values import Size
from sceneshift_design.datasets.labels import Labels

REVIEW = "to-correct"
MOST_FRAMES = 20
PERSON, DISTRACTOR = "person", "distractor"

_SURE_WORTH = 0.3  # of a doubtful track's
_WORTH_AGAIN = 0.3  # what is left of a track's worth each time that it is shown
_LONG_TRACK = 4  # seconds; a correction reaches no further
_ALIKE = 1  # seconds within which a second frame is chosen only if the footage has no others
_APART = 2  # seconds from a chosen frame at which another has half of its worth
_LABEL_STUDIO_VIEW = f"""<View>
  <Image name="image" value="$image" zoom="true"/>
  <RectangleLabels name="label" toName="image">
    <Label value="{PERSON}" background="green"/>
    <Label value="{DISTRACTOR}" background="gray"/>
  </RectangleLabels>
</View>
"""


@dataclass(frozen=True)
class _Picture:
    name: str
    size: Size
    boxes: list[tuple[str, list[float]]]  # each with its class


def picture_name(sequence: str, frame: int) -> str:
    """Both programs keep a file's name, so it is what brings a correction home."""
    return f"{sequence}-frame{frame:06}.jpg"


def export_for_review(sequences: Mapping[Path, Labels], folder: Path) -> int:
    """Returns the number of frames. Files in `folder` that it did not write are left alone."""
    footage = {path: open_footage(path, warn=False) for path in sequences}
    chosen = most_useful([(labels, footage[path].length, footage[path].fps) for path, labels in sequences.items()])
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for stale in (folder / "images").glob("*-frame??????.jpg"):
        stale.unlink()
    pictures = []
    for (path, labels), frames in zip(sequences.items(), chosen, strict=True):
        # Not by seeking, which may land on another frame than the one that was labelled.
        for frame, image in zip(range(1, max(frames, default=0) + 1), footage[path].images(), strict=False):
            if frame in frames:
                name, size = picture_name(path.name, frame), footage[path].size
                (folder / "images" / name).write_bytes(cv2.imencode(".jpg", image)[1].tobytes())
                pictures.append(_Picture(name, size, list(_boxes(labels, frame, size))))
    write_atomically(folder / "cvat-coco.json", json.dumps(_coco(pictures)).encode())
    write_atomically(folder / "label-studio.json", json.dumps([_task(picture) for picture in pictures]).encode())
    write_atomically(folder / "label-studio.xml", _LABEL_STUDIO_VIEW.encode())
    return len(pictures)


def most_useful(sequences: list[tuple[Labels, int, float]]) -> list[set[int]]:
    """For each one's labels, length and rate: frames with long, doubtful tracks that no other chosen frame shows."""
    worths, freshness = [], []
    for labels, length, fps in sequences:
        seconds = np.bincount(labels.ids)[labels.ids] / fps
        worths.append(np.where(labels.scored, _SURE_WORTH, 1) * np.minimum(seconds, _LONG_TRACK))
        freshness.append(np.r_[0, np.ones(max(length, labels.frames.max(initial=0)))])
    chosen: list[set[int]] = [set() for _ in sequences]
    for _ in range(MOST_FRAMES):
        # An empty frame has some worth, since the teacher may have missed everybody on it.
        values = [
            (np.bincount(labels.frames, worth, len(fresh)) + 0.01) * fresh
            for (labels, _, _), worth, fresh in zip(sequences, worths, freshness, strict=True)
        ]
        best = int(np.argmax([each.max() for each in values]))
        if not (frame := int(values[best].argmax())):
            break
        chosen[best].add(frame)
        labels, _, fps = sequences[best]
        worths[best][np.isin(labels.ids, labels.ids[labels.rows_of(frame)])] *= _WORTH_AGAIN
        apart = np.abs(np.arange(len(freshness[best])) - frame) / fps
        fresh = apart / (apart + _APART) * np.where(apart < _ALIKE, 1e-4, 1)
        freshness[best] = np.minimum(freshness[best], fresh)
    return chosen


def _boxes(labels: Labels, frame: int, size: Size) -> Iterator[tuple[str, list[float]]]:
    """Cut to the picture, outside which neither program can draw."""
    rows = labels.rows_of(frame)
    for box, scored in zip(labels.boxes[rows], labels.scored[rows], strict=True):
        near, far = np.clip([box[:2], box[:2] + box[2:]], 0, size)
        if (far - near).min() >= 1:
            yield PERSON if scored else DISTRACTOR, np.r_[near, far - near].round(1).tolist()


def _coco(pictures: list[_Picture]) -> dict[str, object]:
    classes = {PERSON: 1, DISTRACTOR: 2}
    boxes = [(number, kind, box) for number, picture in enumerate(pictures, 1) for kind, box in picture.boxes]
    return {
        "info": {"description": "Model-labelled by Sceneshift"},
        "licenses": [],
        "categories": [{"id": number, "name": name, "supercategory": ""} for name, number in classes.items()],
        "images": [
            {"id": number, "file_name": picture.name, "width": picture.size[0], "height": picture.size[1]}
            for number, picture in enumerate(pictures, 1)
        ],
        "annotations": [
            {"id": number, "image_id": picture, "category_id": classes[kind], "bbox": box}
            | {"area": round(box[2] * box[3], 1), "iscrowd": 0, "segmentation": []}
            for number, (picture, kind, box) in enumerate(boxes, 1)
        ],
    }


def _task(picture: _Picture) -> dict[str, object]:
    """The boxes are predictions, so that a frame is exported only once a person has submitted it."""
    width, height = picture.size
    results = [
        {"id": f"box{number}", "type": "rectanglelabels", "from_name": "label", "to_name": "image"}
        | {"original_width": width, "original_height": height, "image_rotation": 0}
        | {
            "value": {"x": 100 * x / width, "y": 100 * y / height, "width": 100 * w / width, "height": 100 * h / height}
            | {"rotation": 0, "rectanglelabels": [kind]}
        }
        for number, (kind, (x, y, w, h)) in enumerate(picture.boxes, 1)
    ]
    address = f"/data/local-files/?d=images/{urllib.parse.quote(picture.name)}"
    return {"data": {"image": address}, "predictions": [{"model_version": "sceneshift", "result": results}]}
