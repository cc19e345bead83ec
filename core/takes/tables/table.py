"""What every take file is read into, whatever its syntax: named columns of numbers, and the line of each row."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ...arrays import Floats, Indices, Mask
from ...channel_names import channel_of
from ...channels import INDEX
from ...errors import FaceDynamicsError
from ..options import TakeUnits
from .curves import CURVES, curve_of

MAX_SAMPLES = 500_000  # two and a quarter hours at 60 fps
MAX_RECORD = 1_000_000  # characters in one line of a table, or one frame of JSON
_MAX_NUMBER = 1e30  # far above a clock in nanoseconds, and far from overflowing
COUNT = "blendshapecount"  # Live Link Face's: how many values follow in the row
MATRIX = tuple(f"m{row}{column}" for row in range(4) for column in range(4))  # keys of a 4 x 4 pose

Wanted: TypeAlias = Callable[[str], bool]
"""Whether the column with this key is read. The rest, such as landmarks, is never held in memory."""


@lru_cache(maxsize=4096)
def key_of(name: str) -> str:
    """A column's name without its spelling: the channel or curve, or else lower-case letters and digits."""
    if name.strip().endswith("_neutral"):  # MediaPipe's mark, unlike the emotion Neutral
        return "_neutral"
    if known := channel_of(name) or curve_of(name):
        return known
    letters = re.sub(r"^.*\.(?=[a-z])|[\W_]", "", name.lower().replace("µ", "u").replace("°", "deg"))
    return re.sub(r"^au(?=\d(?!\d))", "au0", letters)


def fault(path: Path, line: int, cause: str) -> FaceDynamicsError:
    return FaceDynamicsError(f"{path.name}, line {line}: {cause}")


def check_length(path: Path, line: int, samples: int) -> None:
    if samples > MAX_SAMPLES:
        raise fault(path, line, f"the take passes the limit of {MAX_SAMPLES:,} samples. Split it into shorter takes.")


@dataclass(frozen=True, eq=False)
class Table:
    """T rows."""

    path: Path
    columns: dict[str, Floats]
    """(T,) by key, in the file's order. An empty cell is NaN."""
    lines: Indices
    """(T,): where each row is in the file, from 1."""
    clock: list[str] = field(default_factory=list)
    """(T,) if time is written with colons."""
    preamble: tuple[str, ...] = ()
    """The lines above the header."""
    unread: tuple[str, ...] = ()
    """The names of the other columns."""
    repeated: tuple[str, ...] = ()
    """The keys of the columns that come more than once."""
    notes: list[str] = field(default_factory=list)
    """What the user should know; readers add to it."""
    units: TakeUnits = field(default_factory=TakeUnits)
    """What the user says of the columns."""

    def __post_init__(self) -> None:
        for key, values in self.columns.items():
            self.refuse(np.abs(values) > _MAX_NUMBER, f"{key} is infinite or far too large. Correct or empty the cell.")

    def __len__(self) -> int:
        return len(self.lines)

    def has(self, *keys: str) -> bool:
        return all(key in self.columns for key in keys)

    def stack(self, keys: Sequence[str]) -> Floats:
        """(T, len(keys)), NaN where there is no such column."""
        absent = np.full(len(self), np.nan)
        return np.array([self.columns.get(key, absent) for key in keys]).reshape(len(keys), len(self)).T

    def vectors(self, keys: Sequence[str]) -> Floats:
        """As `stack`, for columns that mean something only together: a row is whole, or NaN throughout."""
        values = self.stack(keys)
        values[np.isnan(values).any(axis=1)] = np.nan
        return values

    @property
    def channels(self) -> list[str]:
        """The channels that have a column, in the file's order."""
        return [key for key in self.columns if key in INDEX]

    @property
    def movements(self) -> list[str]:
        """The channels, and the curves that make channels."""
        return [key for key in self.columns if key in INDEX or key in CURVES]

    def rows(self, chosen: Mask) -> "Table":
        return replace(
            self,
            columns={key: values[chosen] for key, values in self.columns.items()},
            lines=self.lines[chosen],
            clock=[text for text, kept in zip(self.clock, chosen, strict=False) if kept],
        )

    def refuse(self, wrong: Mask, cause: str) -> None:
        """Raise for the first of the rows that are wrong, if any is."""
        if wrong.any():
            raise fault(self.path, int(self.lines[wrong.argmax()]), cause)
