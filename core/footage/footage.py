"""Footage: ordinary pictures in time, whatever they were stored in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..captures.capture import Skipped
from ..errors import FaceDynamicsError

USUAL_RATE = 30
"""Frames a second, where nothing tells."""

_MOST_PIXELS = 64_000_000

Pixels = NDArray[np.uint8]
"""(rows, columns, 3): red, green and blue, upright as a player shows them, in square pixels."""


@dataclass(frozen=True, eq=False)
class Picture:
    index: int
    """Its place in the footage, from 0; skipped frames count."""
    time: float
    """Seconds from the first, rising."""
    pixels: Pixels


@dataclass(frozen=True, eq=False)
class Footage:
    name: str
    path: Path
    """The video, or the first image."""
    count: int | None
    """The number of frames, if the container tells."""
    frames: Callable[[], Iterator[Picture | Skipped]]
    """Reads the frames one at a time, from the first; it can be called again."""
    audio: Path | None = None
    """The video itself, if it has sound."""
    notes: tuple[str, ...] = ()
    """What was assumed in reading it."""


def check_size(name: str, width: int, height: int) -> None:
    if width * height > _MOST_PIXELS:
        raise FaceDynamicsError(
            f"{name} is {width}x{height} pixels, over the limit of {_MOST_PIXELS:,}. Scale it down."
        )
