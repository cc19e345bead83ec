"""py-feat's CSV, and any table of action units: scores from 0 to 1, and in newer files MediaPipe's channels too."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...action_units import FULL_INTENSITY, weights_of
from ...arrays import Floats
from ...phrases import excerpt, listing
from ..options import NeedsWeightScale
from ..tables import table_units
from ..tables.table import Table, fault, key_of
from ..tables.timing import times_of
from ..take import Take, unmeasured
from . import mediapipe
from .openface import UNIT_KEYS, sided_levels

_BOX = ("facerectx", "facerecty", "facerectwidth")
COLUMNS = {*UNIT_KEYS, *_BOX}

_WIDEST = 10_000  # pixels, for a box of unknown width
_CROWD = 100  # faces in a frame
_MARKS = {"facescore", "input", "approxtime"}
_ANY_UNIT = re.compile(r"au\d\d")


def recognises(table: Table) -> bool:
    return any(map(table.has, UNIT_KEYS))


def read(table: Table, fps: float | None) -> Take:
    """Channels count before units, whose scores say how likely a unit is and not how strong."""
    if table.channels:
        _note_head(table)
        return mediapipe.read(replace(table, unread=()), fps)
    keys = [key for key in UNIT_KEYS if table.has(key)]
    scale = table.units.weight_scale or _scale(table, table.stack(keys))
    return take_of(table, {key: table.columns[key] / scale for key in keys}, fps)


def face_labels(table: Table) -> Floats:
    """(T,): a number for each row's face, if a frame has several. A face is followed by the corner of its box."""
    labels, frames = np.full(len(table), np.nan), table.stack(["frame"])[:, 0]
    boxes = table.stack(_BOX)
    seen, boxes = np.flatnonzero(~np.isnan(boxes[:, 0])), np.nan_to_num(boxes)
    boxes[boxes[:, 2] <= 0, 2] = _WIDEST
    together = np.diff(frames[seen]) == 0
    if not (together & np.diff(boxes[seen], axis=0).any(axis=1)).any():
        return labels
    last: dict[int, Floats] = {}
    for rows in np.split(seen, np.flatnonzero(~together) + 1):
        if len(rows) > _CROWD:
            raise fault(table.path, table.lines[rows[0]], f"a frame has over {_CROWD} faces. Keep the rows of one.")
        pairs = ((math.dist(boxes[row, :2], box[:2]) / box[2], row, face) for row in rows for face, box in last.items())
        for distance, row, face in sorted(pairs):
            if distance < 1 and np.isnan(labels[row]) and face not in labels[rows]:
                labels[row] = face
        for row in sorted(rows, key=lambda row: -boxes[row, 2]):
            if np.isnan(labels[row]):
                labels[row] = len(last)
            last[int(labels[row])] = boxes[row]
    return labels


def take_of(table: Table, levels: Mapping[str, Floats], fps: float | None) -> Take:
    """The take of units' levels (T,), 0 to 1, by their keys in `UNIT_KEYS`."""
    _note_head(table)
    if others := [excerpt(name) for name in table.unread if _ANY_UNIT.match(key_of(name))]:
        table.notes.append(f"Action units that no channel shows were left out: {listing(others)}.")
    weights = weights_of(sided_levels(levels), len(table))
    return Take(times_of(table, fps), weights, unmeasured(len(table), 4), unmeasured(len(table), 3))


def _scale(table: Table, scores: Floats) -> float:
    if not np.any(scores > 1):
        if _is_py_feat(table) or not np.any(scores % 1 > 0):  # Ones and zeros are presences.
            return 1
        raise NeedsWeightScale(
            f"{table.path.name} has action units that never pass 1, which could be scores or mild intensities. "
            "Give the weight scale: 1 for scores, or 5 for intensities."
        )
    if np.any(scores > FULL_INTENSITY + 1):
        return table_units.weight_scale(table, scores)
    table.notes.append("The action units pass 1, so they were read as intensities from 0 to 5.")
    return FULL_INTENSITY


def _is_py_feat(table: Table) -> bool:
    """Whether py-feat's own columns, or the file's name, say so. Its older versions write the frame twice."""
    marked = table.has(_BOX[0]) or not _MARKS.isdisjoint(map(key_of, table.unread)) or "frame" in table.repeated
    return marked or "pyfeat" in key_of(table.path.stem)


def _note_head(table: Table) -> None:
    if "pitch" in map(key_of, table.unread):
        table.notes.append("The head's angles differ in axes and units between trackers' models, and were not read.")
