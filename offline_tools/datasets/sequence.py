"""A folder of footage with its ground truth."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from agent.boxes import centres
from agent.capture.footage import Footage, open_footage
from agent.errors import BadInput
from agent.values import Image
from offline_tools.datasets.labels import Labels
from offline_tools.datasets.mot import read_mot

_MOST_OUTSIDE = 0.2  # people leave the picture, so some boxes are rightly centred outside it


@dataclass(frozen=True)
class Sequence:
    path: Path
    footage: Footage
    labels: Labels
    model_labelled: bool = False

    @cached_property
    def digest(self) -> str:
        """Of the pictures' files."""
        return self._file_digests[0] if self.footage.is_video else self.digest_of(0, self.footage.length)

    def digest_of(self, start: int, stop: int) -> str:
        """Of frames start + 1 to stop. In a folder of frames it holds whatever becomes of the others."""
        parts = (self.digest, start, stop) if self.footage.is_video else self._file_digests[start:stop]
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    @cached_property
    def _file_digests(self) -> list[str]:
        return [file_digest(path) for path in self.footage.files]

    def images(self) -> Iterator[Image]:
        return self.footage.images()

    def check_length(self, length: int) -> None:
        if (last := self.labels.frames.max(initial=0)) > length:
            raise BadInput(f"{self.path}: the labels reach frame {last}, but the footage has {length} frames")


def open_sequence(path: Path) -> Sequence:
    footage, truth = open_footage(path), path / "gt/gt.txt"
    if not truth.is_file():
        raise BadInput(f"{path}: a sequence is a folder with labels in gt/gt.txt, and this has none")
    labels = read_mot(truth)
    middles = centres(labels.boxes)
    outside = ((middles < 0) | (middles > footage.size)).any(1)
    if outside.sum() > _MOST_OUTSIDE * len(middles):
        size = "×".join(map(str, footage.size))
        raise BadInput(
            f"{truth}: {outside.mean():.0%} of the labels lie outside the {size} frames; was the footage resized?"
        )
    sequence = Sequence(path, footage, labels)
    if footage.length:
        sequence.check_length(footage.length)
    return sequence


def file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
