"""Take files: one module for each format, listed in `catalogue.py`. NumPy is loaded only on first use."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import FaceDynamicsError
from ...files import atomic_path
from ..options import TakeUnits

if TYPE_CHECKING:
    from ..take import Take


def read_take(
    path: Path, fps: float | None = None, flip: Collection[str] = (), units: TakeUnits | None = None
) -> "Take":
    """The take in a file of any known format.

    `fps` times a file that has no times, `flip` names some of `options.FLIPS`, and `units` settles doubtful units.
    Raises `options.NeedsOption` if the file needs one of those, and FaceDynamicsError, with the line, if it is bad.
    """
    from .catalogue import read

    return read(Path(path), fps, flip, units or TakeUnits())


def write_take(take: "Take", path: Path, format: str = "face_dynamics") -> None:
    """Write the take, whole or not at all, in one of `options.WRITTEN`. Any other format is a FaceDynamicsError."""
    from .catalogue import WRITERS

    if format not in WRITERS:
        raise FaceDynamicsError(f'"{format}" is not a format that can be written. Choose from {", ".join(WRITERS)}.')
    with atomic_path(Path(path)) as scratch, scratch.open("w", encoding="utf-8", newline="") as text:
        WRITERS[format](take, text)


def changes_on_writing(take: "Take", format: str) -> list[str]:
    """For the user: each way in which a file of this format differs from the take."""
    from .live_link_face import changes

    return changes(take) if format == "live_link_face" else []
