"""What a pipeline asks of the runner, and what it gets back."""

from dataclasses import dataclass, replace
from typing import Protocol

from sceneshift.values import Detections, Flags, Frame
from sceneshift.values.family import Combo, Family
from sceneshift.values.history import History
from sceneshift.values.turns import turned_boxes, turned_size


@dataclass(frozen=True)
class Job:
    family: Family
    combo: Combo
    frame: Frame  # the whole of it, or a band
    history: History | None = None  # for a family that takes one
    turns: int = 0  # quarter turns, anticlockwise, that the picture and its history are given first
    wanted: Flags | None = None  # a thumbnail's pixels, before the turns; a detector may leave out the rest
    mirrored: bool = False  # for a Stride family: its network sees a mirror image, which the boxes do not show
    probe: bool = False  # it is for this frame only
    sharp: bool = False  # for a family that takes a history: its picture is not smoothed


@dataclass(frozen=True)
class JobResult:
    job: Job
    detections: Detections  # in the pixels of the job's frame, once it is turned
    seconds: float  # of detection, without loading, reshaping or waiting

    def turned_back(self) -> Detections:
        """In the pixels of the job's frame as it is."""
        size, turns = self.job.frame.size, self.job.turns
        return replace(self.detections, boxes=turned_boxes(self.detections.boxes, turned_size(size, turns), -turns))


class JobRunner(Protocol):
    """`sceneshift.runner.runner.Runner`, or recordings in its place."""

    def load(self, job: Job) -> None:
        """Gets ready for jobs like this one, so that none of them waits for its network."""

    def run(self, job: Job) -> JobResult: ...
