"""Live Link Face's CSV, and the files of programs that copy its header."""

from dataclasses import replace
from itertools import compress, pairwise
from typing import TextIO

import numpy as np

from ...arrays import Floats, Mask
from ...channels import CHANNELS, INDEX, opposite
from ...phrases import counted
from .. import gaze
from ..gaze import SIDES
from ..tables import head_pose, table_units, timing
from ..tables.delimited import write_rows
from ..tables.table import COUNT, Table
from ..take import Take, held
from . import channel_table

COLUMNS = {COUNT}

_EYE = ("Blink", "LookDown", "LookIn", "LookOut", "LookUp", "Squint", "Wide")
_SHAPES = (
    *(f"eye{shape}{side}" for side in SIDES for shape in _EYE),
    *("jawForward", "jawRight", "jawLeft", "jawOpen"),
    *("mouthClose", "mouthFunnel", "mouthPucker", "mouthRight", "mouthLeft"),
    *(f"mouth{shape}{side}" for shape in ("Smile", "Frown", "Dimple", "Stretch") for side in SIDES),
    *("mouthRollLower", "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper"),
    *(f"mouth{shape}{side}" for shape in ("Press", "LowerDown", "UpperUp") for side in SIDES),
    *("browDownLeft", "browDownRight", "browInnerUp", "browOuterUpLeft", "browOuterUpRight"),
    *("cheekPuff", "cheekSquintLeft", "cheekSquintRight", "noseSneerLeft", "noseSneerRight", "tongueOut"),
)
_ANGLES = tuple(part + angle.title() for part in ("Head", "LeftEye", "RightEye") for angle in head_pose.ANGLES)
# The app's header lists Right before Left in these pairs, but its values stay in ARKit's order, Left first.
_MISLABELLED = (("mouthRight", "mouthLeft"), ("jawRight", "jawLeft"))
VALUES = tuple(opposite(name) if any(name in pair for pair in _MISLABELLED) else name for name in _SHAPES)
_EARLY = tuple(map(opposite, VALUES))  # Early versions list Right first in every pair, over the same values.


def recognises(table: Table) -> bool:
    return table.has(COUNT)


def read(table: Table, fps: float | None) -> Take:
    columns, pairs = dict(table.columns), _mislabelled(table)
    for right, left in pairs:
        columns[right], columns[left] = columns[left], columns[right]
    if set(pairs) - set(_MISLABELLED):
        table.notes.append("Swapped left with right, which early versions of Live Link Face label the wrong way round.")
    elif pairs:
        swapped = " and ".join(f"{left} with {right}" for right, left in pairs)
        table.notes.append(f"Swapped {swapped}, which Live Link Face labels the wrong way round.")
    return channel_table.read(replace(table_units.as_fractions(table), columns=columns, unread=()), fps, "radians")


def _mislabelled(table: Table) -> list[tuple[str, str]]:
    """The pairs, Right and Left, whose columns hold each other's values."""
    order = table.channels
    pairs = [(name, opposite(name)) for name in order if name.endswith("Right") and table.has(opposite(name))]
    if order == [name for name in _EARLY if name in order]:
        return pairs
    # A writer that lists Left first has the labels right; but order says nothing once someone has moved the columns.
    if next(key for key in table.columns if key not in timing.COLUMNS) != COUNT:
        return [pair for pair in _MISLABELLED if pair in pairs]
    return [pair for pair in _MISLABELLED if pair in pairs and order.index(pair[0]) < order.index(pair[1])]


def write(take: Take, text: TextIO) -> None:
    """As the app does: a lost sample is a count of 0 and no values. `changes` tells what the format cannot hold."""
    names = [name[0].upper() + name[1:] for name in (*_SHAPES, *_ANGLES)]
    text.write(",".join(["Timecode", "BlendShapeCount", *names]) + "\n")
    weights, head = (np.nan_to_num(held(part)) for part in (take.weights, head_pose.to_angles(take.rotations)))
    # The app's eye angles are positive to the performer's right and down, and each is in the other eye's columns.
    eyes = [np.pad(-gaze.gaze_angles(weights[:, gaze.columns(side)]), ((0, 0), (0, 1))) for side in reversed(SIDES)]
    timecodes, seen = _timecodes(take.times), has_face(take)
    parts = timecodes, weights[:, [INDEX[name] for name in VALUES]], head, *eyes
    clock, values = "%02d:%02d:%02d:%06.3f,", f"{len(names)}" + ",%.6f" * len(names)
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(seen)) + 1, len(seen)]):
        if seen[start]:
            write_rows(text, f"{clock}{values}\n", *(part[start:stop] for part in parts))
        else:
            write_rows(text, f"{clock}0\n", timecodes[start:stop])


def changes(take: Take) -> list[str]:
    """Each way in which the written file differs from the take."""
    seen, notes = has_face(take), []
    if absent := list(compress(CHANNELS, ~take.measured)):
        count = counted(len(absent), "unmeasured channel")
        notes.append(f"Live Link Face's CSV has no empty cells, so 0 was written for {count}: {', '.join(absent)}.")
    gaps = np.isnan(np.column_stack([take.weights, take.rotations[:, 0]])[seen]).sum(axis=0)
    filled = [
        f"{name} in {counted(gap, 'sample')}"
        for name, gap in zip((*CHANNELS, "the head's rotation"), gaps, strict=True)
        if 0 < gap < seen.sum()
    ]
    if filled:
        notes.append(f"Live Link Face's CSV has no empty cells, so a measured value was held for {', '.join(filled)}.")
    if not take.posed.any():
        notes.append("The head's rotation was not measured. Its angles were written as 0, as the app writes them then.")
    if not np.isnan(take.translations).all():
        notes.append("The head's position was left out: Live Link Face's CSV has no columns for it.")
    return notes


def has_face(take: Take) -> Mask:
    """(T,): the samples that have something that the format can hold."""
    return np.asarray(take.posed | ~np.isnan(take.weights).all(axis=1))


def _timecodes(times: Floats) -> Floats:
    """(T, 4): hours, minutes, seconds and frames. Rounded first, so that no count reads 60.000."""
    seconds, thousandths = np.divmod(np.round(times * timing.TIMECODE_RATE * 1000), timing.TIMECODE_RATE * 1000)
    if 0 < times[-1] < 1 and not (thousandths % 1000).any():
        thousandths += 1  # No second turns to show the rate, so a fraction of a frame marks it as the app's.
    return np.column_stack([seconds // 3600, seconds // 60 % 60, seconds % 60, thousandths / 1000])
