"""A stretch of video becomes a sequence on disk: whole, or not at all."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import cv2
from tqdm import tqdm

from sceneshift.capture.footage import VIDEO_SUFFIXES, open_footage
from sceneshift.errors import BadInput
from sceneshift_design.datasets.labels import Labels
from sceneshift_design.datasets.mot import mot_text
from sceneshift_design.datasets.sequence import TEACHER_NOTE, TRUTH, file_digest
from sceneshift_design.labelling.contact_sheet import contact_sheet, frames_shown
from sceneshift_design.labelling.labeller import Labelled, label_frames
from sceneshift_design.labelling.stretches import Stretch
from sceneshift_design.labelling.teachers import Teacher
from sceneshift_design.labelling.views import Setting

SHEET = "contact-sheet.jpg"
CORRECTED = "gt/corrected-frames.txt"  # the numbers of the frames whose labels are a person's, one to a line


def check_replaceable(folder: Path) -> None:
    """Only labels that are still as a teacher left them may be written over."""
    note, truth = folder / TEACHER_NOTE, folder / TRUTH
    unedited = note.is_file() and truth.is_file() and file_digest(truth).encode() in note.read_bytes()
    if folder.exists() and (not unedited or (folder / CORRECTED).exists()):
        raise BadInput(f"{folder} is there already, and is not as `label` left it; move it, or choose another -o")


def write_sequence(stretch: Stretch, settings: Sequence[Setting], teacher: Teacher, folder: Path) -> Labelled:
    staged = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(staged, ignore_errors=True)
    (staged / TRUTH).parent.mkdir(parents=True)
    try:
        labelled = _fill(staged, stretch, settings, teacher, folder.name)
        check_replaceable(folder)
        shutil.rmtree(folder, ignore_errors=True)
        staged.rename(folder)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    return labelled


def write_sheet(folder: Path, labels: Labels) -> None:
    footage = open_footage(folder, warn=False)
    shown = frames_shown(footage.count_frames())
    pictures = {frame: image for frame, image in enumerate(footage.images(), 1) if frame in shown}
    (folder / SHEET).write_bytes(contact_sheet(pictures, labels))


def _fill(folder: Path, stretch: Stretch, settings: Sequence[Setting], teacher: Teacher, name: str) -> Labelled:
    """The teacher sees the frames as they were stored, since those are what the detectors will be judged on."""
    source = stretch.footage
    length = _store_frames(stretch, folder)
    (folder / "seqinfo.ini").write_text(
        f"[Sequence]\nname={' '.join(name.split())}\nframeRate={source.fps:.6g}\nseqLength={length}\n"
        f"imWidth={source.size[0]}\nimHeight={source.size[1]}\n",
        "utf-8",
        "replace",
    )
    footage = open_footage(folder)
    images = tqdm(footage.images(), name, length, unit="frame", delay=1, disable=None, leave=False)
    labelled = label_frames(images, footage.fps, teacher, settings)
    (folder / TRUTH).write_text(mot_text(labelled.labels))
    (folder / TEACHER_NOTE).write_text(
        f"Model-labelled by {teacher.name}. Delete this file once a person has corrected the labels.\n"
        f"Trust: {labelled.trust}.\n"
        f"SHA-256 of gt.txt as it was written: {file_digest(folder / TRUTH)}\n",
        "utf-8",
    )
    write_sheet(folder, labelled.labels)
    return labelled


def _store_frames(stretch: Stretch, folder: Path) -> int:
    """A whole video is copied as it is. Returns the number of frames."""
    source, suffix = stretch.footage, stretch.footage.files[0].suffix.lower()
    if stretch.whole and suffix in VIDEO_SUFFIXES:
        shutil.copyfile(source.files[0], folder / f"video{suffix}")
        return source.count_frames()
    (folder / "img1").mkdir()
    length = 0
    for length, image in enumerate(source.images_at(range(stretch.start, stretch.stop)), 1):
        (folder / f"img1/{length:06}.jpg").write_bytes(cv2.imencode(".jpg", image)[1].tobytes())
    if not length:
        raise BadInput(f"{source.files[0]}: cannot be decoded from frame {stretch.start + 1} on")
    return length
