"""What the head's motion and gravity do to the skin, as seen from the head.

The acceleration of a rest point x is A [x - centre, 1], for one 3 x 4 matrix A at each instant. That
covers linear, angular and centrifugal acceleration, and it is in the mesh's units whatever the object's scale.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d

from ...arrays import Floats
from ...geometry.rotations import cross
from ...geometry.surface import lengths, unit
from ...skin.head import Head

GRAVITY = 9.81
"""Metres per second squared, along the world's -Z."""
HARDEST_JOLT = 100.0
"""Metres per second squared. No neck does more, and the corners of linear keys are limited to it."""
CUT = 400.0
"""Metres per second squared. Beyond this the motion counts as a cut between shots, and exerts no force."""

_AROUND_A_CUT = 11  # samples, which span a frame to either side


def acceleration_fields(points: Floats, head: Head) -> Floats:
    """(12, n, 3): the acceleration of each point for each entry of A, by rows."""
    arms = np.column_stack([points - head.centre, np.ones(len(points))])
    return np.einsum("ri,nc->rcni", np.eye(3), arms).reshape(12, len(points), 3)


def _second_difference(samples: Floats, step: float) -> Floats:
    """The acceleration of samples (T, ...), whose ends coast."""
    acceleration = np.zeros_like(samples)
    acceleration[1:-1] = np.diff(samples, 2, axis=0) / step**2
    return acceleration


def head_acceleration(poses: Floats, head: Head, step: float, cyclic: bool, tracked: bool) -> Floats:
    """(T, 3, 4): A for poses (T, 3, 4) that take the mesh's space to the world. `tracked` is as in a `Shot`."""
    centred = poses.copy()
    centred[..., 3] += poses[..., :3] @ head.centre
    to_head = _inverses(poses)
    local = to_head @ _second_difference(centred, step)
    if cyclic and len(poses) > 1:  # A walk comes round somewhere else, facing elsewhere: compare in the head's space.
        leaving, arriving = to_head[0] @ (centred[1] - centred[0]), to_head[-1] @ (centred[-1] - centred[-2])
        local[0] = local[-1] = (leaving - arriving) / step**2
    jolts = _jolts(local, head)
    if tracked:  # A take accelerates by a kick at each of its samples. One that falls between two steps is split.
        jolts[1:-1] += np.maximum(jolts[:-2], jolts[2:])
    if jolts.max() <= HARDEST_JOLT:
        return local
    between_cuts = ~maximum_filter1d(jolts > CUT, _AROUND_A_CUT)
    return np.asarray(local * (between_cuts / np.maximum(jolts / HARDEST_JOLT, 1))[:, None, None])


def at_most(acceleration: Floats, head: Head, jolt: float) -> Floats:
    """A (T, 3, 4), scaled down wherever it would exceed so many metres per second squared on a real head."""
    return acceleration / np.maximum(_jolts(acceleration, head) / jolt, 1)[:, None, None]


def _jolts(acceleration: Floats, head: Head) -> Floats:
    turning = lengths(acceleration[..., :3].reshape(-1, 9)) * head.width / 2
    return (lengths(acceleration[..., 3]) + turning) / head.metre


def gravity_change(poses: Floats, head: Head) -> Floats:
    """(T, 3): gravity in the mesh's space, less that of an upright head, under which the sculpt already hangs."""
    adjugates, determinants = _adjugates(poses)
    signs = np.sign(determinants)[:, None]
    return GRAVITY * head.metre * (head.up * np.abs(signs) - signs * unit(adjugates[..., 2]))


def least_scales(poses: Floats) -> Floats:
    """(T,): about the scale of each pose's shortest axis: 0 if it is flattened, and negative if it is mirrored."""
    adjugates, determinants = _adjugates(poses)
    return np.asarray(determinants / np.maximum(lengths(adjugates).max(axis=1), 1e-30))


def _inverses(poses: Floats) -> Floats:
    """(T, 3, 3); the identity where an object is scaled to nothing, as animators do to hide it."""
    adjugates, determinants = _adjugates(poses)
    flat = np.abs(determinants[:, None, None]) < 1e-30
    return np.where(flat, np.eye(3), adjugates / np.where(flat, 1, determinants[:, None, None]))


def _adjugates(poses: Floats) -> tuple[Floats, Floats]:
    """(T, 3, 3), and the determinants (T,)."""
    # By cross products: LAPACK starts its threads for each small matrix, which stalls for minutes on a busy machine.
    columns = poses[..., :3].swapaxes(1, 2)
    adjugates = cross(columns.take((1, 2, 0), 1), columns.take((2, 0, 1), 1))
    return adjugates, (adjugates[:, 0] * columns[:, 0]).sum(axis=1)
