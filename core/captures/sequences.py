"""Numbered files in a folder: which belong together, their order, and the times that their names tell."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import Any

from numpy.typing import NDArray

from .checks import check_frames
from .recording import Exposure

_DIGITS = re.compile("([0-9]+)")
_SECONDS = re.compile(r"(?<![0-9.])[0-9]+\.[0-9]+(?![0-9.])")
_LONGEST_INTERVAL = 0.5  # seconds; decimals that are farther apart are no timestamps


def files_in(folder: Path, endings: tuple[str, ...]) -> list[str]:
    """Names in order, numbers as numbers. Hidden files, such as the `._` twins that macOS leaves, are not frames."""
    names = []
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.lower().endswith(endings) and not entry.name.startswith(".") and entry.is_file():
                names.append(entry.name)
                check_frames(folder.name, len(names))
    return sorted(names, key=_natural)


def pattern(name: str) -> str:
    """What the names of one sequence share."""
    return _DIGITS.sub("#", name.lower())


def exposures(
    folder: Path, names: Sequence[str], read: Callable[[Path], NDArray[Any]], *, numbered: bool = False
) -> Iterator[Exposure]:
    """`numbered` says that the names hold frame numbers, however far apart; otherwise most have to be consecutive."""
    stems = [name.rpartition(".")[0] for name in names]
    seconds = [float(found[0]) for stem in stems if (found := _SECONDS.search(stem))]
    if len(seconds) == len(set(seconds)) == len(names) > 1 and _step(sorted(seconds)) <= _LONGEST_INTERVAL:
        for time, name in sorted(zip(seconds, names, strict=True)):
            yield Exposure(name, partial(read, folder / name), time)
        return
    numbers = [int(runs[-1]) for stem in stems if (runs := _DIGITS.findall(stem))]
    rising = len(numbers) == len(names) > 1 and all(a < b for a, b in pairwise(numbers))
    counted = rising and (numbered or _step(numbers) == 1)
    for index, name in enumerate(names):
        yield Exposure(name, partial(read, folder / name), number=numbers[index] - numbers[0] if counted else None)


def _step(values: Sequence[float]) -> float:
    return median_low(b - a for a, b in pairwise(values))


def _natural(name: str) -> list[Any]:
    return [int(part) if place % 2 else part for place, part in enumerate(_DIGITS.split(name.lower()))]
