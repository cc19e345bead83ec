"""The table of formats, and the checks and clean-up that a take from any of them gets."""

import io
import json
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from ...channels import CHANNELS, INDEX
from ...errors import FaceDynamicsError
from ..options import FLIPS, TakeUnits
from ..tables import delimited, head_pose, json_frames, timing
from ..tables.table import COUNT, Table, fault
from ..take import Take
from . import channel_table, face_cap, face_landmark_link, libreface, live_link_face, mediapipe, openface, own, py_feat

MAX_GIGABYTES = 4
_RATES = (0.01, 1000)  # fps
_OPENING = 4096  # bytes that tell the kind of a file
_MAX_WEIGHT = 10  # trackers overshoot 1 a little; this is a damaged number
_JSON = re.compile(r'^(\[\s*(null,\s*)*)*\{\s*["}]', re.MULTILINE)
# Columns in which 0 is a lost frame.
_FOUND = ("tracked", "success", "hasface", "facedetected", "detected", "isvalid", "validexpressions")


class Format(Protocol):
    """A module that reads one format."""

    COLUMNS: set[str]
    """The keys that it needs, beside channels and times."""

    def recognises(self, table: Table) -> bool: ...

    def read(self, table: Table, fps: float | None) -> Take:
        """One sample for each row, with the file's own times."""


FORMATS: dict[str, Format] = {
    "face_dynamics": own,
    "face_landmark_link": face_landmark_link,
    "live_link_face": live_link_face,
    "face_cap": face_cap,
    "libreface": libreface,
    "openface": openface,
    "py_feat": py_feat,
    "mediapipe": mediapipe,
    "channel_table": channel_table,
}
"""To add a format, write its module and list it here. The first that recognises a table reads it."""
WRITERS = {"face_dynamics": own.write, "live_link_face": live_link_face.write}
_WANTED = {*CHANNELS, *timing.COLUMNS, *_FOUND, "faceid"}.union(*(format.COLUMNS for format in FORMATS.values()))


def read(path: Path, fps: float | None, flip: Collection[str], units: TakeUnits) -> Take:
    if fps is not None and not _RATES[0] <= fps <= _RATES[1]:
        raise FaceDynamicsError(f"{fps:g} is not a frame rate. Give one from {_RATES[0]} to {_RATES[1]}.")
    if unknown := set(flip) - set(FLIPS):
        raise FaceDynamicsError(f"Cannot flip {', '.join(sorted(unknown))}. Choose from {', '.join(FLIPS)}.")
    table = replace(_load(path), units=units)
    name = next((name for name, format in FORMATS.items() if format.recognises(table)), None)
    if name is None:
        cause = "no column is an ARKit channel or an action unit, so this is not a take. Choose a tracker's export."
        raise fault(path, len(table.preamble) + 1, cause)
    table = _one_face(table)
    take = FORMATS[name].read(table, fps)
    _clear_lost(take, table)
    _check(take, table)
    return _flipped(_without_repeated_times(replace(take, notes=tuple(table.notes), source_format=name)), flip)


def _load(path: Path) -> Table:
    try:
        if path.stat().st_size > MAX_GIGABYTES * 10**9:
            raise FaceDynamicsError(f"{path.name} passes the limit of {MAX_GIGABYTES} GB. Split it into shorter takes.")
        with path.open("rb") as file:
            start = file.peek(_OPENING)[:_OPENING]
            encoding = json.detect_encoding(start)
            opening = start.decode(encoding, errors="replace").lstrip()
            _refuse_other_kinds(path, opening)
            own.refuse_newer(path, opening)
            with io.TextIOWrapper(file, encoding, errors="replace") as text:
                if _JSON.search(opening):
                    return json_frames.read_table(path, text, _WANTED.__contains__)
                return delimited.read_table(path, text, _WANTED.__contains__, face_cap.expand_header)
    except OSError as error:
        raise FaceDynamicsError(f"Cannot read {path}: {error.strerror or error}.") from error


def _refuse_other_kinds(path: Path, opening: str) -> None:
    if not opening:
        raise fault(path, 1, "the file is empty. Export the take again.")
    if path.name.lower() == "depth_data.bin":
        cause = "this is Live Link Face's depth video, whose compression is proprietary."
        raise fault(path, 1, f"{cause} Record in the app's Live Link (ARKit) mode, and import its CSV.")
    if "\0" in opening:
        raise fault(path, 1, "this is a binary file, not a take. Choose the tracker's CSV, TXT or JSON export.")


def _one_face(table: Table) -> Table:
    """The rows of the face that is seen most."""
    labels = table.columns["faceid"] if table.has("faceid") else py_feat.face_labels(table)
    faces, counts = np.unique(labels[~np.isnan(labels)], return_counts=True)
    if len(faces) < 2:
        return table
    face = faces[counts.argmax()]
    table.notes.append(f"The file has {len(faces)} faces. Face {face:g}, which is seen most, was read.")
    return table.rows(labels == face)


def _clear_lost(take: Take, table: Table) -> None:
    lost = (table.stack(_FOUND) == 0).any(axis=1)
    if (counts := table.stack([COUNT])[:, 0]).any():  # A count that is 0 throughout was never filled in.
        lost |= counts == 0
    for part in (take.weights, take.rotations, take.translations):
        part[lost] = np.nan


def _check(take: Take, table: Table) -> None:
    backwards = np.diff(take.times, prepend=take.times[0]) < 0
    table.refuse(backwards, "time runs backwards here. Sort the rows by time, or split the file if it holds two takes.")
    late = take.times - take.times[0] > timing.MAX_HOURS * 3600
    table.refuse(late, f"the take passes the limit of {timing.MAX_HOURS} hours. Check this row's time, or split it.")
    wild = (take.weights > _MAX_WEIGHT) | (take.weights < -_MAX_WEIGHT)
    if wild.any():
        channel = CHANNELS[wild.argmax() % len(CHANNELS)]
        table.refuse(np.asarray(wild.any(axis=1)), f"{channel} is far outside 0 to 1. Correct or empty the cell.")
    if not take.tracked.any():
        raise fault(table.path, int(table.lines[0]), "no face was tracked in this row or any other. Track it again.")


def _without_repeated_times(take: Take) -> Take:
    """The take with time from 0, and only the first of the rows that share a time."""
    new = np.diff(take.times, prepend=-np.inf) > 0
    if new.all():
        return replace(take, times=take.times - take.times[0])
    note = f"Rows that repeat the time of the row before were left out: {np.count_nonzero(~new)}."
    return replace(take.rows(new), notes=(*take.notes, note))


def _flipped(take: Take, flip: Collection[str]) -> Take:
    for part in {"mouth", "jaw"}.intersection(flip):
        pair = [INDEX[f"{part}Left"], INDEX[f"{part}Right"]]
        take.weights[:, pair] = take.weights[:, pair[::-1]]
    signs = np.array([-1 if angle in flip else 1 for angle in head_pose.ANGLES])
    if (signs > 0).all():
        return take
    return replace(take, rotations=head_pose.from_angles(signs * head_pose.to_angles(take.rotations)))
