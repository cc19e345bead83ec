"""Any table whose columns are channels, such as Audio2Face's and BEAT's."""

import numpy as np

from ...arrays import Floats
from ...phrases import excerpt, listing
from ..take import Take, unmeasured
from . import head_pose
from .table import Table
from .timing import times_of

_HEAD = tuple(f"head{angle}" for angle in head_pose.ANGLES)
COLUMNS = set(_HEAD)


def recognises(table: Table) -> bool:
    return bool(table.channels)


def read(table: Table, fps: float | None) -> Take:
    weights = table.weights()
    if _are_percentages(weights):
        weights /= 100
        table.notes.append("The weights were read as percentages.")
    angles = table.vectors(_HEAD)
    if (np.abs(angles) > np.pi).any():
        angles = np.radians(angles)
        table.notes.append("The head's angles were read as degrees.")
    if table.unread:
        names = listing([excerpt(name) for name in table.unread])
        table.notes.append(f"Columns that are not channels were left out: {names}.")
    poses = head_pose.from_angles(head_pose.recorded(angles))
    return Take(times_of(table, fps), weights, poses, unmeasured(len(table), 3))


def _are_percentages(weights: Floats) -> bool:
    """Whether over a third of the values that would show as weights are far too large to be weights."""
    return bool(np.count_nonzero(weights > 2) > np.count_nonzero(weights > 0.02) / 3)
