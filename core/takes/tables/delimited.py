"""Delimited text in any dialect, read a block at a time so that memory follows the take and not the file."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from ...arrays import Floats
from ...phrases import excerpt
from .table import COUNT, MAX_RECORD, Table, Wanted, check_length, fault, key_of
from .table_units import HEAD
from .timing import TIME_KEYS

_DELIMITERS = ",;\t| "
_HEADER_WITHIN = 100  # lines
_BLOCK = 512  # lines
_PEEK = 40  # characters: enough to tell a row of numbers, and more than any timecode has
_MEASURES = {*TIME_KEYS, *HEAD}  # the columns for which a row of units counts
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_WORDS |= dict.fromkeys(("", "-", "na", "n/a", "#n/a", "null", "none"), np.nan)
_COMMENT = re.compile(r"```|#(?!N/A|[A-Z/0]+[!?])")  # a spreadsheet's #DIV/0! is a cell
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
_DATA_ROW = re.compile(r"(k\W)?[^a-df-z]*\d[^a-df-z]*", re.IGNORECASE)  # no letters but exponents and Face Cap's k
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.' \xa0\u202f])\d{3}(\1\d{3})*([.,]\d*)?")

Line = tuple[int, str]
"""A line's number, from 1, and its text."""
Expand = Callable[[list[str]], list[str]]
"""From a header's cells to the names of all columns, for a format whose header leaves some out."""


@dataclass(frozen=True)
class _Layout:
    path: Path
    names: list[str]
    delimiter: str
    decimal: str
    used: list[int]
    """The columns that are read as numbers."""


def read_table(path: Path, text: TextIO, wanted: Wanted, expand: Expand) -> Table:
    """The wanted columns of the table in `text`, which may lie below titles and comments."""
    lines = _lines(path, text)
    top = list(islice(lines, _HEADER_WITHIN))
    start, delimiter, names = _header(path, top, wanted, expand)
    header_line, header = top[start]
    rows = (row for row in chain(top[start + 1 :], lines) if _is_row(row[1], header))
    block = list(islice(rows, _BLOCK))
    keys = [key_of(name) for name in names]
    if block and not any(cell[-1:].isdigit() for cell in _cells(path, block[0], delimiter)):
        units = _cells(path, block.pop(0), delimiter)
        for index, (key, unit) in enumerate(zip(keys, units, strict=False)):
            if key in _MEASURES and wanted(key + key_of(unit)):
                keys[index] += key_of(unit)
    if not block:
        raise fault(path, header_line, "there are no samples below the header. Export the take again.")

    used = [index for index, key in enumerate(keys) if wanted(key)]
    clocks = [index for index in used if keys[index] in TIME_KEYS and ":" in _cell(path, block[0], delimiter, index)]
    used = [index for index in used if index not in clocks]
    layout = _Layout(path, names, delimiter, _decimal_mark(path, block, delimiter), used)

    parts, numbers, clock = [], list[int](), list[str]()
    while block:
        numbers += [number for number, _ in block]
        check_length(path, numbers[-1], len(numbers))
        parts.append(_parse(block, layout))
        if clocks:
            clock += [_cell(path, row, delimiter, clocks[0])[:_PEEK] for row in block]
        block = list(islice(rows, _BLOCK))
    columns: dict[str, Floats] = {}
    for index, values in zip(used, np.concatenate(parts).T, strict=True):
        first = columns.setdefault(keys[index], values)
        if first is not values and not np.array_equal(first, values, equal_nan=True):
            pair = f'"{names[keys.index(keys[index])]}" and "{names[index]}"'
            raise fault(path, header_line, f"{pair} name the same column, and differ. Remove one.")
    unread = tuple(name for name, key in zip(names, keys, strict=True) if key and not wanted(key))
    repeated = tuple(key for key in columns if keys.count(key) > 1)
    return Table(path, columns, np.array(numbers), clock, tuple(line for _, line in top[:start]), unread, repeated)


def write_rows(text: TextIO, pattern: str, *parts: Floats) -> None:
    """Write columns (T,) or (T, C) side by side, each row through a %-pattern, with NaN as an empty cell."""
    for start in range(0, len(parts[0]), _BLOCK):
        block = np.column_stack([part[start : start + _BLOCK] for part in parts])
        text.write("".join(pattern % tuple(row) for row in block.tolist()).replace("nan", ""))


def _lines(path: Path, text: TextIO) -> Iterator[Line]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD), ""), 1):
        if len(line) == MAX_RECORD:
            raise fault(path, number, f"the line passes the limit of {MAX_RECORD:,} characters. Is this a take?")
        yield number, line.rstrip("\n\x1a")


def _is_row(line: str, header: str) -> bool:
    """Blank rows, comments and repeats of the header are not."""
    text = line.lstrip(_DELIMITERS + '"')
    return bool(text) and not _COMMENT.match(text) and line != header


def _cells(path: Path, line: Line, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line[1]], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error as error:
        raise fault(path, line[0], f"this is not a row of a table ({error}). Export the take again.") from error


def _cell(path: Path, line: Line, delimiter: str, index: int) -> str:
    """One cell, or "" if the row ends before it. Timecodes mostly come first, which spares splitting the row."""
    if index == 0 and '"' not in line[1]:
        return line[1].lstrip(" ").partition(delimiter)[0].strip()
    return "".join(_cells(path, line, delimiter)[index : index + 1])


def _header(path: Path, top: list[Line], wanted: Wanted, expand: Expand) -> tuple[int, str, list[str]]:
    """The index, delimiter and names of the line that has the most known names, above the first row of numbers."""
    best, found = (0, 0), None
    for index, line in enumerate(top):
        if found and _DATA_ROW.fullmatch(line[1][:_PEEK]):
            break
        for delimiter in (mark for mark in _DELIMITERS if mark in line[1] or mark == ","):
            names = expand(_cells(path, line, delimiter))
            known = sum(wanted(key_of(name)) for name in names if not _NUMBER.fullmatch(name))
            if known and (score := (known, index)) > best:
                best, found = score, (index, delimiter, names)
    if found is None:
        cause = "no header names ARKit channels or action units, so this is not a take. Choose a tracker's export."
        raise fault(path, 1, cause)
    return found


def _decimal_mark(path: Path, block: list[Line], delimiter: str) -> str:
    """Whichever mark more numbers have, in a few rows."""
    cells = [cell for row in block[:: len(block) // 8 + 1] for cell in _cells(path, row, delimiter)]
    numbers = "".join(filter(_NUMBER.fullmatch, cells))
    return "," if numbers.count(",") > numbers.count(".") else "."


def _parse(block: list[Line], layout: _Layout) -> Floats:
    """(rows, used columns). Plain rows go through NumPy's C parser; the rest, and any fault, cell by cell."""
    with suppress(ValueError):
        return _parse_plain([line for _, line in block], layout)
    return np.array([_parse_row(row, layout) for row in block])


def _parse_plain(lines: list[str], layout: _Layout) -> Floats:
    """Raises ValueError unless every row is whole, and has only unquoted numbers and empty cells."""
    mark, gaps = layout.delimiter, len(layout.names) - 1
    if mark == " " or any(line.count(mark) != gaps or '"' in line for line in lines):
        raise ValueError
    if layout.decimal == ",":  # Points then group thousands, and must not pass as numbers.
        lines = [line.replace(".", "_").replace(",", ".") for line in lines]
    if not any(line.endswith(mark) for line in lines):  # Such a row needs filling, and can crash NumPy 1.24.0.
        with suppress(ValueError):
            return np.loadtxt(lines, delimiter=mark, usecols=layout.used, comments=None, ndmin=2)
    empty, filled = mark + mark, f"{mark}nan{mark}"
    lines = [f"{mark}{line}{mark}".replace(empty, filled).replace(empty, filled)[1:-1] for line in lines]
    return np.loadtxt(lines, delimiter=mark, usecols=layout.used, comments=None, ndmin=2)


def _parse_row(row: Line, layout: _Layout) -> list[float]:
    cells, width = _cells(layout.path, row, layout.delimiter), len(layout.names)
    if len(cells) < width and _is_counted(cells, layout.names):
        cells += [""] * (width - len(cells))
    if any(layout.names[len(cells) :]) or any(cells[width:]):
        cause = "is cut short" if len(cells) < width else "is too long"
        raise fault(
            layout.path,
            row[0],
            f"the row {cause}: it has {len(cells)} cells and the header {width}. Remove it, or export the take again.",
        )
    values = []
    for index in layout.used:
        try:
            values.append(_number(cells[index], layout.decimal))
        except ValueError:
            cause = f'{layout.names[index]} is "{excerpt(cells[index])}", not a number. Correct or empty the cell.'
            raise fault(layout.path, row[0], cause) from None
    return values


def _is_counted(cells: list[str], names: list[str]) -> bool:
    """Whether a row has just as many values as its count says. Live Link Face writes 0 and none for a lost face."""
    at = next((index for index, name in enumerate(names[: len(cells)]) if key_of(name) == COUNT), None)
    return at is not None and bool(re.fullmatch(rf"{sum(map(bool, cells[at + 1 :]))}([.,]0*)?", cells[at]))


def _number(cell: str, decimal: str) -> float:
    if cell.lower() in _WORDS:
        return _WORDS[cell.lower()]
    if cell.endswith("%"):
        return _number(cell.rstrip("% \xa0"), decimal) / 100
    if (grouped := _GROUPED.fullmatch(cell)) and grouped[1] != decimal:
        cell = cell.replace(grouped[1], "")
    return float(cell.replace(decimal, ".").replace("\N{MINUS SIGN}", "-"))
