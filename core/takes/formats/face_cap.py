"""Face Cap's TXT: `info` lines, a `bs` line of names, and a `k` row for each sample."""

import numpy as np

from ...channels import CHANNELS
from ...geometry import rotations
from ..tables import head_pose
from ..tables.table import Table
from ..tables.timing import times_of
from ..take import FACING_CAMERA, Take

_POSITION = ("facecapx", "facecapy", "facecapz")
_EULER = ("facecappitch", "facecapyaw", "facecaproll")
_EYES = ("left eye x", "left eye y", "right eye x", "right eye y")  # not read: the eyeLook shapes repeat them
COLUMNS = {*_POSITION, *_EULER}


def expand_header(cells: list[str]) -> list[str]:
    """The names of all the cells of a `k` row, if these are a `bs` line's, which names only the weights.

    The time's unit is left for its pace to tell: it is milliseconds even where the `info` lines say nanoseconds.
    """
    return ["k", "timestamp", *_POSITION, *_EULER, *_EYES, *cells[1:]] if cells[:1] == ["bs"] else cells


def recognises(table: Table) -> bool:
    return table.has(*_EULER)


def read(table: Table, fps: float | None) -> Take:
    """The pose is taken to be ARKit's: x to the performer's left, y up, z out of the face; in centimetres."""
    pitch, yaw, roll = head_pose.recorded(np.radians(table.vectors(_EULER))).T
    poses = head_pose.from_angles(np.column_stack([yaw, -pitch, roll]))
    positions = rotations.rotate(FACING_CAMERA, head_pose.recorded(table.vectors(_POSITION))) / 100
    table.notes.append("Face Cap does not document its head axes. If the head moves the wrong way, flip that angle.")
    return Take(times_of(table, fps), table.stack(CHANNELS), poses, positions)
