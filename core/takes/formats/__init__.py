"""Take files. Importing this package loads no NumPy, so menus and `--help` can use its names."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from ..options import TakeUnits

if TYPE_CHECKING:
    from ..take import Take


def read_take(
    path: Path, fps: float | None = None, flip: Collection[str] = (), units: TakeUnits | None = None
) -> "Take":
    """The take in a file of any known format. `fps` times a file that has no times; `flip` names some of `FLIPS`."""
    from .catalogue import read

    return read(Path(path), fps, flip, units or TakeUnits())


def write_take(take: "Take", path: Path, format: str = "face_dynamics") -> None:
    """Write the take, whole or not at all, in one of the formats in `WRITTEN`."""
    from .catalogue import write

    write(take, Path(path), format)


def changes_on_writing(take: "Take", format: str) -> list[str]:
    """For the user: each way in which a file of this format differs from the take."""
    from .catalogue import changes

    return changes(take, format)
