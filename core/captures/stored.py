"""What a container's reader hands over: frames as they are stored, and what the container says of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..geometry.camera import Camera
from .calibration import Calibration


@dataclass(frozen=True)
class StoredFrame:
    name: str
    decode: Callable[[], NDArray[Any]]
    """(rows, columns), of any type of number. It may raise anything, and is called before the next is asked for."""
    time: float | None = None
    """Seconds, on any clock."""
    number: int | None = None
    """Its frame number, where there is no clock but dropped frames left gaps."""
    camera: Camera | None = None
    """Where each frame has its own, in the pixels that the recording's calibration is for."""

    @classmethod
    def unreadable(cls, name: str, error: Exception, time: float) -> "StoredFrame":
        def fail() -> NDArray[Any]:
            raise error

        return cls(name, fail, time)


@dataclass(frozen=True)
class StoredColour:
    place: float
    """As in `ColourFrame`."""
    decode: Callable[[], NDArray[Any]]
    """(rows, columns, 3). It may raise anything, and is called before the next is asked for."""


@dataclass(frozen=True)
class StoredCapture:
    path: Path
    """The file, or the folder."""
    count: int | None
    frames: Callable[[], Iterable[StoredFrame]]
    calibration: Callable[[tuple[int, int]], Calibration]
    """Given the frames' width and height."""
    unit: float | None = None
    """Metres for each count, where the container or its format fixes that."""
    in_files: bool = False
    """Whether each frame is a file, so that several can be decoded at once, and after the next is asked for."""
    sensor: str | None = None
    """The preset to use where neither the container nor the user says better."""
    any_camera: bool = False
    """Whether the layout is one that any camera's frames may have been saved in."""
    names: Sequence[str] = ()
    """Of the frames' files, where those may hold the time."""
    audio: Path | None = None
    notes: tuple[str, ...] = ()
    colour: Callable[[], Iterable[StoredColour]] | None = None
