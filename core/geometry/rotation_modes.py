"""Quaternions x, y, z, w to and from the channels of a rotation mode.

A mode is QUATERNION (w, x, y, z), AXIS_ANGLE (angle, x, y, z), or an Euler order such as XYZ, where X turns first.
"""

import numpy as np

from ..arrays import Floats
from . import rotations

IDENTITY = np.array([0.0, 0.0, 0.0, 1.0])

_TINY = 1e-6  # The sine below which a turn has no axis, or two Euler axes coincide.


def from_channels(values: Floats, mode: str) -> Floats:
    """(S, 4) from channels (S, 3 or 4). As in Blender, a quaternion or axis of no length is no turn."""
    if mode == "QUATERNION":
        length = np.linalg.norm(values, axis=1, keepdims=True)
        return np.where(length == 0, IDENTITY, values[:, [1, 2, 3, 0]] / np.maximum(length, 1e-30))
    if mode == "AXIS_ANGLE":
        length = np.linalg.norm(values[:, 1:], axis=1, keepdims=True)
        halves = values[:, :1] / 2 * (length > 0)
        return np.hstack([np.sin(halves) * values[:, 1:] / np.maximum(length, 1e-30), np.cos(halves)])
    first, second, third = (rotations.about(axis, values[:, axis]) for axis in map("XYZ".index, mode))
    return rotations.multiply(third, rotations.multiply(second, first))


def to_channels(quaternions: Floats, mode: str, near: Floats) -> Floats:
    """Channels (S, 3 or 4) that run without a jump, starting as close as they can to the channels `near`."""
    values = np.full(near.shape, np.nan)
    known = ~np.isnan(quaternions).any(axis=1)
    if not known.any():
        return values
    quaternions, near = quaternions[known], near[known]
    if mode in {"QUATERNION", "AXIS_ANGLE"}:
        sign = np.copysign(1, quaternions[0] @ from_channels(near[:1], mode)[0])
        quaternions = sign * rotations.unflipped(quaternions)
        values[known] = quaternions[:, [3, 0, 1, 2]] if mode == "QUATERNION" else _axis_angles(quaternions, near[0])
    else:
        values[known] = _eulers(quaternions, mode, near)
    return values


def _axis_angles(quaternions: Floats, start: Floats) -> Floats:
    """The angle is signed, so that the axis holds still while a turn passes through nothing."""
    sines = np.linalg.norm(quaternions[:, :3], axis=1)
    turned = sines > _TINY
    if not turned.any():
        return np.tile([_unwrapped(np.zeros(1), start[0])[0], *start[1:]], (len(quaternions), 1))
    axes = quaternions[turned, :3] / sines[turned, None]
    before = np.vstack([start[1:], axes[:-1]])
    axes *= np.cumprod(np.copysign(1, (axes * before).sum(axis=1)))[:, None]
    axes = axes[np.maximum(np.cumsum(turned) - 1, 0)]
    angles = 2 * np.arctan2((quaternions[:, :3] * axes).sum(axis=1), quaternions[:, 3])
    return np.column_stack([_unwrapped(angles, start[0]), axes])


def _eulers(quaternions: Floats, order: str, near: Floats) -> Floats:
    """Solves for half the sum and half the difference of the outer angles. Gimbal lock leaves one of them free."""
    i, j, k = map("XYZ".index, order)
    hand = 1 if (j - i) % 3 == 1 else -1
    plus = quaternions[:, 3] - quaternions[:, j] + 1j * (hand * quaternions[:, k] + quaternions[:, i])
    minus = quaternions[:, 3] + quaternions[:, j] + 1j * (hand * quaternions[:, k] - quaternions[:, i])
    half_sum = np.where(np.abs(plus) > _TINY, np.angle(plus), (hand * near[:, k] + near[:, i]) / 2)
    half_difference = np.where(np.abs(minus) > _TINY, np.angle(minus), (hand * near[:, k] - near[:, i]) / 2)
    angles = np.empty((len(quaternions), 3))
    angles[:, i], angles[:, k] = half_sum - half_difference, hand * (half_sum + half_difference)
    angles[:, j] = 2 * np.arctan2(np.abs(minus), np.abs(plus)) - np.pi / 2

    # Every rotation has a twin set of angles. Change over wherever the twin is nearer to the sample before.
    twins = np.pi + angles * np.where(np.arange(3) == j, -1, 1)
    before = np.vstack([near[:1], angles[:-1]])
    changes = np.cos(twins - before).sum(axis=1) > np.cos(angles - before).sum(axis=1)
    return _unwrapped(np.where(np.cumsum(changes)[:, None] % 2, twins, angles), near[0])


def _unwrapped(angles: Floats, start: Floats) -> Floats:
    """The angles (S, ...) without jumps of a whole turn, the first of them nearest to `start`."""
    return np.asarray(np.unwrap(angles, axis=0) + 2 * np.pi * np.round((start - angles[0]) / (2 * np.pi)))
