"""The units of a table's weights and head angles: from the table where it shows them, and else from the user."""

from dataclasses import replace

import numpy as np

from ...arrays import Floats
from ..options import NeedsAngleUnit, NeedsWeightScale
from . import head_pose
from .table import Table

HEAD = tuple(f"head{angle}" for angle in head_pose.ANGLES)
EYES = tuple(f"{side}eye{angle}" for side in ("left", "right") for angle in ("yaw", "pitch"))
_NAMED = {"deg": "degrees", "degrees": "degrees", "rad": "radians", "radians": "radians"}
COLUMNS = {*EYES, *(key + unit for key in HEAD for unit in ("", *_NAMED))}

_OVERSHOOT = 2  # trackers pass a weight of 1 a little, but not this
_PERCENT = (10, 200)  # the range of the largest weight in a table of percentages
_STILL_HEAD = 0.6  # degrees; even a head that is held still sways by more. As radians it is a turn of 34 degrees.
_JITTER = 0.02  # degrees from one sample to the next
_PROFILE = 1.6  # radians; no tracker follows a face that is turned further
_FULL_TURN = 6.3  # radians, rounded up
_WRAP = 1.5 * np.pi  # A longer step may be radians that wrap around, at 0 or at pi.
_VISIBLE = 0.02  # of a full weight


def as_fractions(table: Table) -> Table:
    """The table of a format whose weights are fractions, whatever the user says, unless they are far too large."""
    values = table.stack(table.movements)
    if _mostly_large(values) or (values > _PERCENT[0]).any():
        return table
    return replace(table, units=replace(table.units, weight_scale=1))


def weight_scale(table: Table, values: Floats) -> float:
    """The number that stands for a full weight among the values (T, C)."""
    scale = table.units.weight_scale
    if scale is None:
        if not (values > _OVERSHOOT).any():
            return 1
        if not (_mostly_large(values) and _PERCENT[0] < np.nanmax(values) <= _PERCENT[1]):
            line = table.lines[np.nanargmax(values) // values.shape[1]]
            raise NeedsWeightScale(
                f"{table.path.name}, line {line}: a weight is {np.nanmax(values):g}, far outside 0 to 1. "
                "Correct the cell, or give the number that stands for a full weight."
            )
        scale = 100
    if scale != 1:
        table.notes.append(f"The weights were read on a scale of 0 to {scale:g}.")
    return scale


def _mostly_large(values: Floats) -> bool:
    """Whether over a third of the values that would show as weights are far too large to be weights."""
    return bool(np.count_nonzero(values > _OVERSHOOT) > np.count_nonzero(values > _VISIBLE) / 3)


def head_angles(table: Table, usual: str | None = None) -> Floats:
    """(T, 3): radians of yaw, pitch and roll; NaN if they were not recorded. `usual` is the format's unit, if any."""
    for ending, named in _NAMED.items():
        if table.has(*(keys := [key + ending for key in HEAD])):
            return head_pose.recorded(_in_radians(table.vectors(keys), named))
    angles = head_pose.recorded(table.vectors(HEAD))
    if np.isnan(angles).all():
        if any(map(table.has, HEAD)) and not table.has(*HEAD):
            table.notes.append("The head was left out: it needs all of HeadYaw, HeadPitch and HeadRoll.")
        return angles
    unit = table.units.angle_unit or _unit_shown(table, angles, usual)
    if unit is None:
        raise NeedsAngleUnit(
            f"{table.path.name} has head angles of up to {np.nanmax(np.abs(angles)):.3g}, "
            "which could be degrees or radians. Give the angle unit."
        )
    if unit != usual:
        table.notes.append(f"The head's angles were read as {unit}.")
    return _in_radians(angles, unit)


def _unit_shown(table: Table, angles: Floats, usual: str | None) -> str | None:
    """Eyes turn by many degrees in any take, so their columns show the unit even where the head is still."""
    head, eyes = (np.abs(np.nan_to_num(values)).max() for values in (angles, table.stack(EYES)))
    steps = np.abs(np.diff(angles[~np.isnan(angles).any(axis=1)], axis=0))
    if head <= _FULL_TURN and (steps > _WRAP).any():
        return None
    if head > np.pi or eyes > np.pi:
        return "degrees"
    if head > _PROFILE:
        return None
    return "radians" if head_pose.STILL < eyes < 1 or _too_steady_for_degrees(angles) else usual


def _too_steady_for_degrees(angles: Floats) -> bool:
    """Whether a head turns by less, and with less jitter, than a tracker that counts in degrees can measure."""
    known = angles[~np.isnan(angles).any(axis=1)]
    steps = np.abs(np.diff(known, axis=0)).max(axis=1, initial=0)
    return bool(steps.any() and np.abs(known).max() < _STILL_HEAD and np.median(steps) < _JITTER)


def _in_radians(angles: Floats, unit: str) -> Floats:
    return np.radians(angles) if unit == "degrees" else angles
