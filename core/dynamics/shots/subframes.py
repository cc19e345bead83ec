"""Samples between frames, for a rig that is too slow to evaluate at every one of them."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import maximum_filter1d

from ...arrays import Floats, Indices, Mask
from ...geometry.surface import lengths
from ...skin.head import Head

_ROUGH = 0.005  # Metres. Under this fourth difference from frame to frame, a cubic spline misses by about 0.01 mm.


def head_travel(changes: Floats, head: Head, pose: Floats) -> Floats:
    """(S,): how far changes (S, 3, 4) to the skull's poses move a real head, in metres. A pose (3, 4) has its size."""
    corners = np.column_stack([head.centre + head.width / 2 * np.eye(3), np.ones(3)])
    size = head.metre * np.abs(pose[:, :3]).max(initial=1e-30)
    return np.asarray(lengths((changes @ corners.T).swapaxes(1, 2)).max(axis=1) / size)


def rough_samples(poses: Floats, head: Head, stride: int) -> Indices:
    """The samples between frames at which a spline through the skull's poses (F, 3, 4) would miss a jolt or a cut."""
    rough = head_travel(np.diff(poses, 4, axis=0), head, poses[0]) > _ROUGH
    frames = np.flatnonzero(maximum_filter1d(np.pad(rough, (2, 1)), 4, origin=-1))
    return (frames[:, None] * stride + np.arange(1, stride)).ravel()


def fill_between(table: Floats, known: Mask) -> None:
    """Fill in the rows of a table (T, ...) that are not known (T,), by a cubic spline through those that are."""
    if table.size and not known.all() and np.isfinite(table[known]).all():
        table[~known] = CubicSpline(np.flatnonzero(known), table[known])(np.flatnonzero(~known))
