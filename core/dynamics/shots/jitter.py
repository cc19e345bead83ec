"""Telling a tracker's jitter from movement, so that the tissue does not ring with it."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...arrays import Floats

_SMOOTHING = 0.05  # Seconds. What this blur removes is at or above the frequencies at which flesh rings.
_FLUTTER = 0.01  # Seconds. This blur takes a twentieth off a motion at 5 Hz.
_MOST_FLUTTER = 0.01  # of a slider
_PLAIN = 2.0  # Movement has this many times the jitter's usual size.


def find_flutter(values: Floats, step: float) -> Floats:
    """The finest detail of curves (T, K), whether it is jitter or not. A sharp peak is not shaved."""
    detail = values - gaussian_filter1d(values, _FLUTTER / step, axis=0, mode="nearest")
    return np.asarray(detail.clip(-_MOST_FLUTTER, _MOST_FLUTTER))


def find_jitter(values: Floats, step: float, most: float) -> Floats:
    """What an adaptive Wiener filter takes out of curves (T, K), whose samples are `step` seconds apart.

    The size of a curve's jitter is the median size of its fine detail wherever it is not 0, and no more than `most`.
    """
    jitter, blur = np.zeros_like(values), _SMOOTHING / step
    for curve, found in zip(np.ascontiguousarray(values.T), jitter.T, strict=True):
        if curve.any():
            detail = curve - gaussian_filter1d(curve, blur, mode="nearest", truncate=3)
            power = gaussian_filter1d(detail**2, blur, mode="nearest", truncate=3) + 1e-20
            usual = min(float(np.median(power[curve != 0])), most**2)
            found[:] = detail * np.minimum(_PLAIN**2 * usual / power, 1)
    return jitter
