"""A folder of footage with its ground truth."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from sceneshift.capture.footage import open_footage, read_seqinfo, warn_of_assumed_rate
from sceneshift.capture.pictures import FULL_DEPTH
from sceneshift.capture.reading import Footage
from sceneshift.errors import BadInput
from sceneshift.values import Image, Size
from sceneshift.values.boxes import centres
from sceneshift_design.datasets.labels import Labels
from sceneshift_design.datasets.mot import read_mot
from sceneshift_design.datasets.stills import open_stills

TRUTH = "gt/gt.txt"
TEACHER_NOTE = "gt/model-labelled.txt"  # while it is there, every result says that the labels are a model's

_MOST_OUTSIDE = 0.2  # people leave the picture, so some boxes are rightly centred outside it


@dataclass(frozen=True)
class Sequence:
    path: Path
    footage: Footage
    labels: Labels
    model_labelled: bool = False

    @cached_property
    def digest(self) -> str:
        """Of the pictures' files, and of any stretching or scaling that they get."""
        return self._file_digests[0] if self.footage.is_video else self.digest_of(0, self.footage.length)

    def digest_of(self, start: int, stop: int) -> str:
        """Of frames start + 1 to stop. In a folder of frames it holds whatever becomes of the others."""
        parts = (self.digest, start, stop) if self.footage.is_video else self._file_digests[start:stop]
        fitted = (parts, self.footage.size) if self.footage.stills else parts
        return hashlib.sha256(repr(fitted).encode()).hexdigest()

    @cached_property
    def _file_digests(self) -> list[str]:
        footage, digests = self.footage, [file_digest(path) for path in self.footage.files]
        if footage.stored_width is None and footage.depth == FULL_DEPTH:
            return digests
        return [hashlib.sha256(repr((each, footage.size, footage.depth)).encode()).hexdigest() for each in digests]

    def images(self) -> Iterator[Image]:
        return self.footage.images()

    def check_length(self, length: int) -> None:
        if (last := self.labels.frames.max(initial=0)) > length:
            raise BadInput(f"{self.path}: the labels reach frame {last}, but only {length} frames can be decoded")


def open_sequences(paths: Iterable[Path], *, need_people: bool = True) -> list[Sequence]:
    """A folder of sequences, such as `label` writes, stands for them all."""
    sequences = [open_sequence(each) for path in paths for each in _sequences_in(path)]
    if need_people and not any(sequence.labels.scored.any() for sequence in sequences):
        raise BadInput(f"{sequences[0].path}: the labels hold no pedestrians, so there is nothing to design for")
    for sequence in sequences:
        warn_of_assumed_rate(sequence.footage)
    return sequences


def open_sequence(path: Path) -> Sequence:
    truth = path / TRUTH
    if not path.exists():
        raise BadInput(f"{path}: no such file or folder")
    if not truth.is_file():
        if stills := open_stills(path):
            return Sequence(path, *stills)
        advice = (
            "unpack it first" if path.suffix == ".zip" else "`sceneshift-design label` makes one from a plain video"
        )
        raise BadInput(f"{path}: a sequence is a folder with labels in {TRUTH}, COCO JSON or YOLO text; {advice}")
    footage = open_footage(path, warn=False)
    _check_numbering(footage)
    labels = read_mot(truth, mot20=footage.name.startswith("MOT20"))
    if labels.frames.max(initial=0) > footage.length:
        # A video's header may understate its length. If it does not, this names the line.
        read_mot(truth, footage.count_frames())
    # Labels are in the video's stored pixels, unless seqinfo.ini states the size that it has with square ones.
    is_square = read_seqinfo(path).size == footage.size
    labelled_width = footage.size[0] if is_square else footage.stored_width or footage.size[0]
    _check_fit(path, (labelled_width, footage.size[1]), labels)
    labels = _widened(labels, footage.size[0] / labelled_width)
    return Sequence(path, footage, labels, (path / TEACHER_NOTE).is_file())


def file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _sequences_in(path: Path) -> list[Path]:
    inside = [] if (path / TRUTH).is_file() else sorted(path.glob(f"[!.]*/{TRUTH}"))
    return [truth.parent.parent for truth in inside] or [path]


def _check_numbering(footage: Footage) -> None:
    """A frame that is missing would put every later label on the wrong picture."""
    numbered = [(int(found[-1]), file) for file in footage.files if (found := re.findall(r"\d+", file.stem))]
    steps = [(after - before, file) for (before, _), (after, file) in itertools.pairwise(numbered)]
    odd = [file for step, file in steps if step != 1]
    if odd and len(odd) < len(steps) / 2:
        raise BadInput(f"{odd[0]}: the frames' numbers skip or repeat here, so the labels would not fit from here on")


def _widened(labels: Labels, factor: float) -> Labels:
    scale = (factor, 1, factor, 1)
    return replace(labels, boxes=labels.boxes * scale, things=labels.things * (1, *scale))


def _check_fit(path: Path, frame_size: Size, labels: Labels) -> None:
    size, middles = "×".join(map(str, frame_size)), centres(labels.boxes)
    outside = ((middles < 0) | (middles > frame_size)).any(1)
    if len(middles) and labels.boxes[:, 2:].max() <= 1:
        raise BadInput(f"{path / TRUTH}: no box is larger than a pixel; the labels must be in pixels, not in shares")
    if outside.sum() > _MOST_OUTSIDE * len(middles):
        share = f"{outside.mean():.0%}"
        raise BadInput(f"{path / TRUTH}: {share} of the labels lie outside the {size} frames; was the footage resized?")
    if (stated := read_seqinfo(path).size) and stated != frame_size:
        raise BadInput(
            f"{path / 'seqinfo.ini'}: says {stated[0]}×{stated[1]}, but the frames are {size}; if the labels were "
            "resized with them, correct imWidth and imHeight"
        )
