"""Telling a tracker's jitter from movement, so that the tissue does not ring with it."""

from collections import deque
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...arrays import Floats, Mask

# Seconds.
_SMOOTHING = 0.05  # What this blur removes is at or above the frequencies at which flesh rings.
_HEAD_SMOOTHING = 0.025  # This one spans a take's samples, and keeps four fifths of a shake at 4 Hz.
_ROUGH = 0.015  # What this one removes twice over is jitter, with almost nothing of a motion at 5 Hz.
_FLUTTER = 0.01  # This one takes a twentieth off a motion at 5 Hz.
_COASTING = 0.08  # A slider is thought to go on past its newest sample, and to slow down in this time.

_MOST_JITTER, _MOST_FLUTTER = 0.03, 0.01  # of a slider
_QUIET = 0.25  # The share of a curve that is thought to show only jitter. Speech moves the lips most of the time.
_QUIET_TO_USUAL = 1.6  # the median power of pure jitter, over that quantile of it
_ROUGH_TO_DETAIL = 10  # the power of pure jitter in the detail, over that in the roughness, at 30 samples a second
_PLAIN = 2.0  # Movement has this many times the jitter's usual size.
_HEAD_PLAIN = 1.25  # the same for accelerations, in which most of the jitter is too quick to shake flesh
_UNSURE = 0.6  # of a slider's jitter is taken out while what comes next is a guess, since part of it is then movement
_REMEMBERED, _RECOUNT = 512, 8  # windows that give a running size, and those after which it is found again
_ENOUGH = 60  # windows. A curve that was just held has shown only movement, so its size counts in full after these.


class Jitter:
    """Adaptive Wiener filters. Each method returns what to take out of curves (T, K), sampled every `step` seconds."""

    def finest(self, values: Floats, step: float) -> Floats:
        """The finest detail of sliders, whether it is jitter or not. A sharp peak is not shaved."""
        return (values - self._blurred(values, _FLUTTER / step, _COASTING / step)).clip(-_MOST_FLUTTER, _MOST_FLUTTER)

    def of_sliders(self, values: Floats, step: float) -> Floats:
        """The size of a slider's jitter is that of its fine detail where it is quiet but not held, if that is rough."""

        def find(curves: Floats) -> Floats:
            detail = curves - self._blurred(curves, _SMOOTHING / step, _COASTING / step)
            power = self._blurred(detail**2, _SMOOTHING / step)
            rough = curves - self._blurred(curves, _ROUGH / step)
            rough -= self._blurred(rough, _ROUGH / step)
            of_noise = np.minimum(power, _ROUGH_TO_DETAIL * self._blurred(rough**2, _SMOOTHING / step))
            changing = np.diff(curves, axis=0, prepend=curves[:1]) != 0
            usual = np.minimum(self._usual(of_noise, changing), _MOST_JITTER**2)
            return np.asarray(detail * np.minimum(_PLAIN**2 * usual / (power + 1e-20), 1))

        return self._of_each(find, values)

    def of_head(self, accelerations: Floats, step: float) -> Floats:
        """A take accelerates by one kick at each sample. The kicks of a movement add up, and those of jitter cancel."""

        def find(curves: Floats) -> Floats:
            net, gross = (self._blurred(each, _HEAD_SMOOTHING / step) for each in (curves, np.abs(curves)))
            cancelled, kept = (self._blurred(each**2, _SMOOTHING / step) for each in (gross - np.abs(net), net))
            usual = self._usual(cancelled, gross != 0)
            return np.asarray((curves - net) * np.minimum(_HEAD_PLAIN**2 * usual / (kept + 1e-20), 1))

        return self._of_each(find, accelerations)

    def _of_each(self, find: Callable[[Floats], Floats], values: Floats) -> Floats:
        """One curve at a time, since an hour's fill the memory."""
        jitter = np.zeros_like(values)
        for curve, found in zip(np.ascontiguousarray(values.T), jitter.T, strict=True):
            if np.ptp(curve):
                found[:] = find(curve)
        return jitter

    def _blurred(self, values: Floats, width: float, coasting: float = 0) -> Floats:
        """By `width` samples. Only a curve that is still being made goes on past its end, for `coasting` samples."""
        return _gaussian(values, width)

    def _usual(self, power: Floats, counted: Mask) -> Floats:
        """The median that a curve's power (T,) would have with no movement, from the samples that are counted."""
        return np.asarray(_QUIET_TO_USUAL * np.quantile(power[counted], _QUIET), power.dtype)


class RunningJitter(Jitter):
    """For a short window that slides along one set of curves. Their jitter's size is that of the last while."""

    def __init__(self) -> None:
        self._powers: deque[Floats] = deque(maxlen=_REMEMBERED)
        self._windows, self._found = 0, np.zeros(0)

    def of_sliders(self, values: Floats, step: float) -> Floats:
        return _UNSURE * super().of_sliders(values, step)

    def of_head(self, accelerations: Floats, step: float) -> Floats:
        """The next kick has not come yet. It is thought to bring the head back to its mean speed of late."""
        ages = step * np.arange(len(accelerations))[::-1]
        undoing = -np.exp(-ages / _COASTING) @ accelerations
        return super().of_head(np.vstack([accelerations[:-1], undoing, 0 * undoing]), step)[:-1]

    def _of_each(self, find: Callable[[Floats], Floats], values: Floats) -> Floats:
        return find(values)

    def _blurred(self, values: Floats, width: float, coasting: float = 0) -> Floats:
        return _blur_matrix(len(values), width, coasting) @ values

    def _usual(self, power: Floats, counted: Mask) -> Floats:
        middle = len(power) // 2
        self._powers.append(np.where(counted[middle], power[middle], np.nan))
        if not self._windows % _RECOUNT:
            ranked = np.sort(self._powers, axis=0)  # NaN comes last.
            counts = np.isfinite(ranked).sum(axis=0)
            quiet = np.nan_to_num(ranked[(_QUIET * counts).astype(int), np.arange(len(counts))])
            self._found = _QUIET_TO_USUAL * quiet * np.minimum(counts / _ENOUGH, 1) ** 2
        self._windows += 1
        return self._found


def _gaussian(values: Floats, width: float) -> Floats:
    return np.asarray(gaussian_filter1d(values, width, axis=0, mode="nearest", truncate=3))


@cache
def _blur_matrix(samples: int, width: float, coasting: float) -> Floats:
    """(T, T): the blur of curves that go on from their last sample, and slow down in `coasting` samples."""
    each = np.eye(samples)
    travel = -coasting * np.expm1(-np.arange(1, samples) / coasting) if coasting else np.zeros(0)
    return _gaussian(np.vstack([each, each[-1] + np.outer(travel, each[-1] - each[-3]) / 2]), width)[:samples]
