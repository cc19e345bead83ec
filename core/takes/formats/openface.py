"""OpenFace 1 and 2: action units, head pose and gaze."""

from collections.abc import Mapping

import numpy as np

from ...action_units import FULL_INTENSITY, UNITS, Side, weights_of
from ...arrays import Floats
from ...geometry import rotations
from ..gaze import set_gaze
from ..rest import column_medians
from ..tables import head_pose
from ..tables.table import Table
from ..tables.timing import times_of
from ..take import FACING_CAMERA, Take

_SIDES: dict[str, Side] = {"": "", "l": "Left", "r": "Right"}
UNIT_KEYS = {f"au{number:02}{mark}": (number, side) for number in UNITS for mark, side in _SIDES.items()}
_TRANSLATION, _EULER = (tuple(f"pose{kind}{axis}" for axis in "xyz") for kind in "tr")
_GAZES = tuple(tuple(f"gaze{eye}{axis}" for axis in "xyz") for eye in "01")
_SCORES = {key + kind for key in UNIT_KEYS for kind in "rc"}
COLUMNS = {*_SCORES, *_TRANSLATION, *_EULER, *_GAZES[0], *_GAZES[1]}


def recognises(table: Table) -> bool:
    """Beside AU12_L, AU12_R is the right side and not an intensity."""
    if table.channels or any(table.has(key) for key, (_, side) in UNIT_KEYS.items() if side == "Left"):
        return False
    return table.has(*_EULER) or table.has(*_GAZES[0]) or any(map(table.has, _SCORES))


def read(table: Table, fps: float | None) -> Take:
    levels = _levels(table, "r", FULL_INTENSITY) or _levels(table, "c", 1)
    weights = weights_of(levels, len(table))
    x, y, z = (rotations.about(axis, angles) for axis, angles in enumerate(table.vectors(_EULER).T))
    poses = rotations.multiply(rotations.multiply(rotations.multiply(x, y), z), FACING_CAMERA)
    if table.has(*_GAZES[0], *_GAZES[1]):
        set_gaze(weights, _gaze(table, poses))
    return Take(times_of(table, fps), weights, poses, head_pose.recorded(table.vectors(_TRANSLATION)) / 1000)


def _levels(table: Table, kind: str, full: float) -> dict[tuple[int, Side], Floats]:
    """Intensities (r) or presences (c), from 0 to 1."""
    return sided_levels({key: table.columns[key + kind] / full for key in UNIT_KEYS if table.has(key + kind)})


def sided_levels(levels: Mapping[str, Floats]) -> dict[tuple[int, Side], Floats]:
    """The levels by unit and side instead of by key. A unit's sides, if it has them, replace the unit as a whole."""
    found = {UNIT_KEYS[key]: level for key, level in levels.items()}
    return {
        (number, side): level
        for (number, side), level in found.items()
        if side or not ((number, "Left") in found and (number, "Right") in found)
    }


def _gaze(table: Table, poses: Floats) -> Floats:
    """(T, 2): radians left and up in the head. OpenFace's pitch is off by a constant, so level is the usual gaze."""
    sight = table.vectors(_GAZES[0]) + table.vectors(_GAZES[1])
    sight[~sight.any(axis=1) | (table.columns.get("success", np.ones(len(table))) == 0)] = np.nan
    in_head = rotations.rotate(rotations.inverse(poses if table.has(*_EULER) else FACING_CAMERA), sight)
    angles = np.column_stack(rotations.yaw_and_pitch(in_head))
    return angles - np.array([0, column_medians(angles)[1]])
