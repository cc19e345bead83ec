"""A take: one performance, sampled in time. It knows nothing of files or rigs."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Indices, Mask

SAME_MOMENT = 1e-6
"""Seconds within which two times are one: our CSV has six decimals."""

FACING_CAMERA = np.array([1.0, 0.0, 0.0, 0.0])
"""The rotation of an upright head that looks into the camera: half a turn about x."""


@dataclass(frozen=True, eq=False)
class Take:
    """T samples. NaN means not measured, which is not zero; a sample that was not tracked is NaN throughout.

    The pose maps head to camera. Camera: x right, y down, z forward. Head: +X the performer's left, +Y up,
    +Z out of the face.
    """

    times: Floats
    """(T,): seconds from 0, rising."""
    weights: Floats
    """(T, 52), in the order of `CHANNELS`."""
    rotations: Floats
    """(T, 4): unit quaternions x, y, z, w."""
    translations: Floats
    """(T, 3): metres."""
    notes: tuple[str, ...] = ()
    """What the user should know about how it was read or tracked."""
    source_format: str = ""
    """Its name in `formats.catalogue.FORMATS`, "depth_tracker" or "video_tracker"; empty if made in memory."""

    @property
    def tracked(self) -> Mask:
        """(T,): the samples in which anything was measured."""
        parts = (self.weights, self.rotations, self.translations)
        return np.logical_or.reduce([~np.isnan(part).all(axis=1) for part in parts])

    @property
    def measured(self) -> Mask:
        """(52,): the channels that have a value in some sample."""
        return np.asarray(~np.isnan(self.weights).all(axis=0))

    @property
    def posed(self) -> Mask:
        """(T,): the samples that have a rotation."""
        return ~np.isnan(self.rotations[:, 0])

    @property
    def interval(self) -> float:
        """The usual seconds between samples; 0 if there is only one."""
        return float(np.median(np.diff(self.times))) if len(self.times) > 1 else 0.0

    def rows(self, chosen: Mask | Indices) -> "Take":
        """The chosen samples, with time starting from 0 again."""
        times = self.times[chosen]
        return replace(
            self,
            times=times - times[:1],
            weights=self.weights[chosen],
            rotations=self.rotations[chosen],
            translations=self.translations[chosen],
        )


def unmeasured(count: int, width: int) -> Floats:
    """(count, width) of NaN, for a part of a take that a source does not have."""
    return np.full((count, width), np.nan)


def partly_measured(values: Floats) -> Indices:
    """The columns of (T, C) that have both NaN and values."""
    missing = np.isnan(values)
    return np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0))


def held(values: Floats) -> Floats:
    """(T, C), in which a NaN repeats the last value above it, or else the first below."""
    patchy = partly_measured(values)
    filled = values.copy() if len(patchy) else values
    for column in patchy:
        known = ~np.isnan(values[:, column])
        filled[:, column] = values[known, column][np.maximum(np.cumsum(known) - 1, 0)]
    return filled
