"""JSON takes as tables: Audio2Face's matrix, BEAT's frames, and any list of frames that name their channels."""

from array import array
from collections import defaultdict
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ...arrays import Floats
from ...channels import INDEX
from ...phrases import excerpt
from .curves import CURVES
from .json_stream import JsonStream
from .table import MATRIX, Table, Wanted, check_length, fault, key_of

_NAMES = {"facsnames", "names", "blendshapenames"}
_MATRICES = {"weightmat", "weights", "frames"}
_RATES = {"exportfps", "fps", "framerate"}
_LABELS = ("categoryName", "category_name", "name")
_MAX_DEPTH = 5  # levels of nesting in which a frame is searched for channels


class _Frames:
    """Collects frames as packed numbers. Those with the same fields, usually all of them, share one array."""

    def __init__(self, path: Path, wanted: Wanted) -> None:
        self.path, self.wanted = path, wanted
        self.lines: list[int] = []
        # By the fields' names and the number of listed weights: the frames that have them, and their values.
        self._groups: dict[tuple[tuple[str, ...], int], tuple[list[int], array[float]]] = {}
        self._last_names: tuple[str, ...] = ()
        self._kept: tuple[str, ...] = ()

    def add(self, frame: Any, line: int) -> None:
        """Add a frame: an object with named values, or with `weights` in the order of a list of names."""
        fields: dict[str, Any] = {}
        _flatten(frame, fields, 0)
        if (names := tuple(fields)) != self._last_names:
            self._last_names, self._kept = names, tuple(name for name in names if self.wanted(key_of(name)))
        listed = fields.get("weights")
        listed = listed if isinstance(listed, list) else []
        rows, values = self._groups.setdefault((self._kept, len(listed)), ([], array("d")))
        cells = [*map(fields.__getitem__, self._kept), *listed]
        try:
            values.extend(array("d", cells))
        except TypeError:
            values.extend(self._number(cell, line) for cell in cells)
        rows.append(len(self.lines))
        self.lines.append(line)
        check_length(self.path, line, len(self.lines))

    def columns(self, names: list[str]) -> dict[str, Floats]:
        """(T,) by key, NaN in the frames that lack it. `names` are those of the listed weights."""
        columns: dict[str, Floats] = defaultdict(lambda: np.full(len(self.lines), np.nan))
        for (named, listed), (rows, values) in self._groups.items():
            if listed and listed != len(names):
                cause = f"frame {rows[0] + 1} has {listed} weights for {len(names)} names. Export the take again."
                raise fault(self.path, self.lines[rows[0]], cause)
            keys = [key_of(name) for name in (*named, *(names if listed else ()))]
            for key, column in zip(keys, np.array(values).reshape(len(rows), len(keys)).T, strict=True):
                if (key in INDEX or key in CURVES) and keys.count(key) > 1:
                    raise fault(self.path, self.lines[rows[0]], f"two names mean {key}. Remove one.")
                if self.wanted(key):
                    columns[key][rows] = column
        return dict(columns)

    def _number(self, cell: Any, line: int) -> float:
        try:
            return np.nan if cell in (None, "") else float(cell)
        except (TypeError, ValueError):
            cause = f'frame {len(self.lines) + 1} has "{excerpt(cell)}" where a number belongs. Correct it.'
            raise fault(self.path, line, cause) from None


def read_table(path: Path, text: TextIO, wanted: Wanted) -> Table:
    """The first list of frames that has channels."""
    lists: dict[str, _Frames] = {}
    names, rate, notes = [], 0.0, []
    for name, value, line in JsonStream(path, text).items():
        key = key_of(name)
        if isinstance(value, dict) or (isinstance(value, list) and key in _MATRICES):
            if name not in lists:
                lists[name] = _Frames(path, wanted)
            lists[name].add(value if isinstance(value, dict) else {"weights": value}, line)
        elif value is None and name in lists:
            lists[name].add({}, line)
        elif key in _NAMES:
            names.append(str(value))
        elif key in _RATES and isinstance(value, float | str) and str(value).replace(".", "", 1).isdecimal():
            rate = float(value)
        elif key == "headpose":
            notes = ["The file's head_pose has no documented axes, and was not read."]
    for frames in lists.values():
        columns = frames.columns(names)
        if any(key in INDEX or key in CURVES for key in columns):
            if rate:
                columns["fps"] = np.full(len(frames.lines), rate)
            unread = tuple(name for name in names if not wanted(key_of(name)))
            return Table(path, columns, np.array(frames.lines), unread=unread, notes=notes)
    raise fault(path, 1, "the JSON has no frames of ARKit channels, so it is not a take. Choose a tracker's export.")


def _flatten(value: Any, fields: dict[str, Any], depth: int) -> None:
    """Gather the named values in a frame. Of several faces, the first is taken."""
    if depth > _MAX_DEPTH or not value:
        return
    if isinstance(value, list):
        label = next((label for label in _LABELS if isinstance(value[0], dict) and label in value[0]), None)
        if label is None:
            _flatten(value[0], fields, depth + 1)
        else:
            scores = (entry for entry in value if isinstance(entry, dict))
            fields.update((str(entry.get(label)), entry.get("score", entry.get("value"))) for entry in scores)
    elif isinstance(value, dict):
        fields.update(value)
        for name in [name for name, inner in value.items() if isinstance(inner, dict | list)]:
            key, inner = key_of(name), value[name]
            if "matri" in key:
                fields.update(zip(MATRIX, _leaves(inner, 0), strict=False))
            elif key == "headrotation" and isinstance(inner, dict):
                fields.update((key + axis, number) for axis, number in inner.items())
            elif "landmark" not in key:
                _flatten(inner, fields, depth + 1)


def _leaves(matrix: Any, depth: int) -> list[Any]:
    """A matrix's numbers, whether it is flat, in rows, or under `data`."""
    if isinstance(matrix, dict):
        matrix = matrix.get("data", [])
    if isinstance(matrix, list) and depth < _MAX_DEPTH:
        return [leaf for part in matrix for leaf in _leaves(part, depth + 1)]
    return [matrix]
