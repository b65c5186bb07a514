"""Cuts OpenCV's vtest.avi into two clips whose scene changes. The night in them is simulated.

Run it as: python clips.py vtest.avi FOLDER
"""

import sys
from pathlib import Path

import cv2
import numpy as np

FPS = 7  # the camera's, though the file's header says 10
# The frames of each clip, and those of them that become night. Nine seconds lie between the clips.
CLIPS = {"yard.mp4": (range(477), range(240, 477)), "yard-later.mp4": (range(540, 795), range(610, 725))}


def at_night(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """As a cheap camera sees by its own infrared lamp: grey, soft, noisy, and dark towards the edges."""
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), None, 1.6)
    down, across = np.ogrid[-1.2 : 0.8 : len(grey) * 1j, -1 : 1 : grey.shape[1] * 1j]
    lit = 12 + grey * 0.5 / (1 + 1.5 * (down**2 + across**2))
    return cv2.cvtColor((lit + random.normal(0, 7, grey.shape)).clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR)


def main(source: str, folder: str) -> None:
    for name, (frames, night) in CLIPS.items():
        video, random = cv2.VideoCapture(source), np.random.default_rng(frames.start)
        writer = cv2.VideoWriter(str(Path(folder) / name), cv2.VideoWriter.fourcc(*"mp4v"), FPS, (768, 576))
        for index in range(frames.stop):
            read, image = video.read()
            if not read:
                sys.exit(f"{source} ends at frame {index}; it should be OpenCV's vtest.avi")
            if index in frames:
                writer.write(at_night(image, random) if index in night else image)
        writer.release()


if __name__ == "__main__":
    main(*sys.argv[1:])
