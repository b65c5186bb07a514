"""Makes dark footage look like the daylight that teachers were trained on."""

import cv2
import numpy as np

from sceneshift.values import Image

_DARK = 60  # grey levels; a frame whose median is lower is lifted
_LIFTED = 110
_MOST_GAIN = 12
_NOISE_PER_BLUR = 22  # grey levels of noise that call for a blur of one pixel


def lit(image: Image) -> Image:
    """A frame that is bright enough comes back as it is."""
    median = max(float(np.median(cv2.cvtColor(image[::8, ::8], cv2.COLOR_BGR2GRAY))), 1)
    if median >= _DARK:
        return image
    # The curve starts level at `_DARK`, so that dusk brings no jump, and it bends so that lamps do not burn out.
    target = np.interp(median, (_DARK / 2, _DARK), (_LIFTED, _DARK))
    gain = min(target / (255 - target) * (255 - median) / median, _MOST_GAIN * 255 / (255 - _LIFTED))
    levels = np.arange(256) / 255
    curve = 255 * gain * levels / (1 + (gain - 1) * levels)
    noise = _noise(image) * (curve[int(median) + 1] - curve[int(median)])
    lifted = cv2.LUT(image, curve.round().astype(np.uint8))
    return np.asarray(cv2.GaussianBlur(lifted, (0, 0), np.clip(noise / _NOISE_PER_BLUR, 0.1, 2)), np.uint8)


def _noise(image: Image) -> float:
    """The deviation of a pixel, from the differences between neighbours."""
    return float(np.abs(np.diff(image[::8, :, 1].astype(np.int16))).mean() / 1.13)
