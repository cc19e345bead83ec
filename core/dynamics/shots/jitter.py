"""Telling a tracker's jitter from movement, so that the tissue does not ring with it."""

from collections import deque
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...arrays import Floats

_SMOOTHING = 0.05  # Seconds. What this blur removes is at or above the frequencies at which flesh rings.
_FLUTTER = 0.01  # Seconds. This blur takes a twentieth off a motion at 5 Hz.
_MOST_FLUTTER = 0.01  # of a slider
_PLAIN = 2.0  # Movement has this many times the jitter's usual size.
_COASTING = 0.08  # Seconds. A curve is thought to go on past its newest sample, and to slow down in this time.
_REMEMBERED, _RECOUNT = 512, 8  # windows that give a running size, and those after which it is found again

JitterFinder = Callable[[Floats, float, float], Floats]
"""Like `find_jitter`."""


def find_flutter(values: Floats, step: float) -> Floats:
    """The finest detail of curves (T, K), whether it is jitter or not. A sharp peak is not shaved."""
    detail = values - gaussian_filter1d(values, _FLUTTER / step, axis=0, mode="nearest")
    return np.asarray(detail.clip(-_MOST_FLUTTER, _MOST_FLUTTER))


def find_jitter(values: Floats, step: float, most: float) -> Floats:
    """What an adaptive Wiener filter takes out of curves (T, K), whose samples are `step` seconds apart.

    The size of a curve's jitter is the median size of its fine detail wherever it is not 0, and no more than `most`.
    """
    jitter = np.zeros_like(values)
    for curve, found in zip(np.ascontiguousarray(values.T), jitter.T, strict=True):
        if curve.any():
            detail = curve - _blurred(curve, step)
            power = _blurred(detail**2, step)
            found[:] = _wiener(detail, power, np.median(power[curve != 0]), most)
    return jitter


class RunningJitter:
    """`find_jitter` for a short window that slides along the curves. Their jitter's size is that of the last while."""

    def __init__(self, coasts: bool) -> None:
        """With `coasts`, curves are thought to go on a little. Accelerations are too rough for that."""
        self._coasts = coasts
        self._powers: deque[Floats] = deque(maxlen=_REMEMBERED)
        self._windows, self._usual = 0, np.zeros(0)

    def __call__(self, values: Floats, step: float, most: float) -> Floats:
        blur, coasting_blur = _blur_matrices(len(values), step)
        detail = values - (coasting_blur if self._coasts else blur) @ values
        power, middle = blur @ detail**2, len(values) // 2
        self._powers.append(np.where(values[middle] != 0, power[middle], np.nan))
        if not self._windows % _RECOUNT:
            ranked = np.sort(self._powers, axis=0)  # NaN comes last.
            medians = ranked[np.isfinite(ranked).sum(axis=0) // 2, np.arange(ranked.shape[1])]
            self._usual = np.nan_to_num(medians)
        self._windows += 1
        return _wiener(detail, power, self._usual, most)


def _blurred(values: Floats, step: float) -> Floats:
    return np.asarray(gaussian_filter1d(values, _SMOOTHING / step, axis=0, mode="nearest", truncate=3))


@cache
def _blur_matrices(samples: int, step: float) -> tuple[Floats, Floats]:
    """(T, T): the blur of curves that stop at their last sample, and of curves that coast on."""
    each = np.eye(samples)
    travel = -_COASTING * np.expm1(-step * np.arange(1, samples) / _COASTING)
    later = each[-1] + np.outer(travel, each[-1] - each[-3]) / (2 * step)
    return _blurred(each, step), _blurred(np.vstack([each, later]), step)[:samples]


def _wiener(detail: Floats, power: Floats, usual: Floats, most: float) -> Floats:
    return np.asarray(detail * np.minimum(_PLAIN**2 * np.minimum(usual, most**2) / (power + 1e-20), 1))
