"""A depth capture, whatever it was stored in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..geometry.camera import Camera

FARTHEST = 9.0
"""Metres. Some formats mark a hole with a large number."""


@dataclass(frozen=True, eq=False)
class Frame:
    index: int
    """Its place in the capture, from 0; skipped frames count."""
    time: float
    """Seconds, rising."""
    depth: NDArray[Any]
    """(rows, columns), C-contiguous and free of lens distortion: z in `unit`s, as uint16 or float32.

    A hole is 0, or anything beyond `FARTHEST`. There is no NaN or infinity.
    """
    unit: float
    """Metres for each count."""
    camera: Camera


@dataclass(frozen=True)
class Skipped:
    """A frame that could not be read."""

    index: int
    time: float
    reason: str
    """Names the frame, and says what is wrong with it."""


@dataclass(frozen=True, eq=False)
class ColourFrame:
    """A picture that was recorded with the depth, through a lens of its own."""

    place: float
    """When it was taken, as an index among the depth's frames: 2.5 is halfway between frames 2 and 3. It rises."""
    pixels: NDArray[Any]
    """(rows, columns, 3): red, green and blue, as uint8. It is flipped if the depth is."""


@dataclass(frozen=True, eq=False)
class Capture:
    name: str
    count: int | None
    """The number of frames, if the container tells."""
    frames: Callable[[], Iterator[Frame | Skipped]]
    """Reads the frames one at a time, from the first; it can be called again."""
    audio: Path | None = None
    notes: tuple[str, ...] = ()
    """What was assumed in reading it."""
    colour: Callable[[], Iterator[ColourFrame]] | None = None
    """Reads the pictures, if the recording has any, and leaves out those that are damaged."""
