"""Numbered files in a folder: which belong together, their order, and their frame numbers."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import Any

from numpy.typing import NDArray

from .checks import check_frames
from .stored import StoredFrame

_DIGITS = re.compile("([0-9]+)")
_LABEL = re.compile("(?<=[a-z])[ ._-]?[0-9]+(?=[^0-9]+[0-9])")  # a number that follows a word, and is not the last


def files_in(folder: Path, endings: tuple[str, ...]) -> list[str]:
    """Names in order, numbers as numbers. Hidden files, such as the `._` twins that macOS leaves, are not frames."""
    names = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.lower().endswith(endings) and not entry.name.startswith(".") and entry.is_file():
                names.append(entry.name)
                check_frames(folder.name, len(names))
    return sorted(names, key=_natural)


def sequences(names: Sequence[str]) -> list[list[str]]:
    """Names that differ only in their numbers; but take1_0001 and take2_0001 begin one each."""
    found = []
    for alike in _grouped(names, lambda name: _DIGITS.sub("#", name)):
        takes = _grouped(alike, lambda name: tuple(_LABEL.findall(name)))
        found += takes if all(frame_numbers(take) for take in takes) else [alike]
    return found


def stored_frames(
    folder: Path, names: Sequence[str], read: Callable[[Path], NDArray[Any]], *, numbered: bool = False
) -> Iterator[StoredFrame]:
    """`numbered` says that the names hold frame numbers, however far apart; otherwise most have to be consecutive."""
    numbers = frame_numbers(names, numbered)
    for index, name in enumerate(names):
        yield StoredFrame(name, partial(read, folder / name), number=numbers[index] - numbers[0] if numbers else None)


def _grouped(names: Sequence[str], key: Callable[[str], Hashable]) -> list[list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name.lower())].append(name)
    return list(groups.values())


def frame_numbers(names: Sequence[str], far_apart: bool = False) -> list[int] | None:
    """The last of the numbers in each name that counts frames, if one does."""
    runs = [_DIGITS.findall(name) for name in names]
    for column in reversed(list(zip(*runs, strict=False))) if len(names) > 1 else ():
        numbers = list(map(int, column))
        if all(a < b for a, b in pairwise(numbers)) and (far_apart or median_step(numbers) == 1):
            return numbers
    return None


def median_step(values: Sequence[float]) -> float:
    return median_low(b - a for a, b in pairwise(values))


def _natural(name: str) -> list[Any]:
    return [int(part) if place % 2 else part for place, part in enumerate(_DIGITS.split(name.lower()))]
