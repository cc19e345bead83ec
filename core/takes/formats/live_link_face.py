"""Live Link Face's CSV, and the files of programs that copy its header."""

from dataclasses import replace
from typing import TextIO

import numpy as np

from ...arrays import Floats
from ...channels import INDEX, opposite
from ..take import Take
from . import channel_table, head_pose, timing
from .delimited import blocks_of, write_rows
from .gaze import gaze_angles
from .table import Table

COLUMNS = {"blendshapecount"}

_SIDES = ("Left", "Right")
_EYE = ("Blink", "LookDown", "LookIn", "LookOut", "LookUp", "Squint", "Wide")
_SHAPES = (
    *(f"eye{shape}{side}" for side in _SIDES for shape in _EYE),
    *("jawForward", "jawRight", "jawLeft", "jawOpen"),
    *("mouthClose", "mouthFunnel", "mouthPucker", "mouthRight", "mouthLeft"),
    *(f"mouth{shape}{side}" for shape in ("Smile", "Frown", "Dimple", "Stretch") for side in _SIDES),
    *("mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper"),
    *(f"mouth{shape}{side}" for shape in ("Press", "LowerDown", "UpperUp") for side in _SIDES),
    *("browDownLeft", "browDownRight", "browInnerUp", "browOuterUpLeft", "browOuterUpRight"),
    *("cheekPuff", "cheekSquintLeft", "cheekSquintRight", "noseSneerLeft", "noseSneerRight", "tongueOut"),
)
_ANGLES = tuple(part + angle.title() for part in ("Head", "LeftEye", "RightEye") for angle in head_pose.ANGLES)
# The app's header lists Right before Left in these pairs, but its values stay in ARKit's order, Left first.
_MISLABELLED = (("mouthRight", "mouthLeft"), ("jawRight", "jawLeft"))


def recognises(table: Table) -> bool:
    return table.has("blendshapecount")


def read(table: Table, fps: float | None) -> Take:
    order, columns = table.channels, dict(table.columns)
    # A writer that lists Left first has the labels right; but order says nothing once someone has moved the columns.
    moved = next(key for key in columns if key not in timing.COLUMNS) != "blendshapecount"
    swapped = []
    for right, left in _MISLABELLED:
        if table.has(right, left) and (moved or order.index(right) < order.index(left)):
            columns[right], columns[left] = columns[left], columns[right]
            swapped.append(f"{left} with {right}")
    if swapped:
        table.notes.append(f"Swapped {' and '.join(swapped)}, which Live Link Face labels the wrong way round.")
    return channel_table.read(replace(table, columns=columns, unread=()), fps)


def write(take: Take, text: TextIO) -> None:
    """As the app does: a lost sample is a missing row, and what was not measured is zero."""
    names = [name[0].upper() + name[1:] for name in (*_SHAPES, *_ANGLES)]
    text.write(",".join(["Timecode", "BlendShapeCount", *names]) + "\n")
    mislabelled = {name for pair in _MISLABELLED for name in pair}
    order = [INDEX[opposite(name) if name in mislabelled else name] for name in _SHAPES]
    kept = take.tracked
    weights = np.nan_to_num(take.weights[kept], copy=False)
    head = np.nan_to_num(head_pose.to_angles(take.rotations[kept]))
    # The app's eye angles are positive to the performer's right and down, and each is in the other eye's columns.
    eyes = [np.pad(-gaze_angles(weights, side), ((0, 0), (0, 1))) for side in reversed(_SIDES)]
    pattern = f"%02d:%02d:%02d:%06.3f,{len(names)}" + ",%.6f" * len(names) + "\n"
    write_rows(text, pattern, blocks_of(_timecodes(take.times[kept]), weights[:, order], head, *eyes))


def _timecodes(times: Floats) -> Floats:
    """(T, 4): hours, minutes, seconds and frames. Rounded first, so that no count reads 60.000."""
    seconds, thousandths = np.divmod(np.round(times * timing.TIMECODE_RATE * 1000), timing.TIMECODE_RATE * 1000)
    return np.column_stack([seconds // 3600, seconds // 60 % 60, seconds % 60, thousandths / 1000])
