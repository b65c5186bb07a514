"""Pictures without boxes, which a teacher labels. Its doubts are learnt too, as soft labels."""

from pathlib import Path
from typing import cast

import cv2
import numpy as np
from tqdm import tqdm

from sceneshift.capture.pictures import read_image
from sceneshift.errors import BadInput
from sceneshift.values import Image
from sceneshift_design.labelling.teachers import Teacher
from sceneshift_design.training.photos import Photo, photo_of_visible_parts

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp")
LONGEST_SIDE = 480
MOST_PICTURES = 20_000  # they are held decoded, at about 0.5 MB each
LEAST_CERTAINTY = 0.1  # of a box that only just counts for the teacher
EMPTY_WEIGHT = 0.35  # the teacher may have missed somebody, so a picture of nobody is drawn less often


def list_pictures(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise BadInput(f"--unlabelled: there is no folder {folder}")
    found = sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in SUFFIXES)
    if not 0 < len(found) <= MOST_PICTURES:
        raise BadInput(f"{folder} holds {len(found)} pictures; --unlabelled takes from 1 to {MOST_PICTURES}")
    return found


def taught_photos(pictures: list[Path], teacher: Teacher) -> list[Photo]:
    progress = tqdm(pictures, "labelling", unit="picture", delay=1, disable=None, leave=False)
    return [taught_photo(read_image(path), teacher) for path in progress]


def taught_photo(image: Image, teacher: Teacher) -> Photo:
    scale = min(1, LONGEST_SIDE / max(image.shape[:2]))
    image = cast(Image, cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    found = teacher.close_up(image)  # a quarter of a whole frame's time, and about the scale of a mosaic
    corners = np.c_[found.boxes[:, :2], found.boxes[:, :2] + found.boxes[:, 2:]].clip(0, np.tile(image.shape[1::-1], 2))
    certainty = np.interp(found.scores, (teacher.doubtful, (1 + teacher.sure) / 2), (LEAST_CERTAINTY, 1))
    return photo_of_visible_parts(image, corners, 1 if len(corners) else EMPTY_WEIGHT, certainty)
