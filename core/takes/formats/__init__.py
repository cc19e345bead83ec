"""Take files. Importing this package loads no NumPy, so menus and `--help` can use its names."""

import os
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import FaceDynamicsError
from ..options import TakeUnits

if TYPE_CHECKING:
    from ..take import Take

SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl")
"""For file browsers only: a format is recognised by its content."""

WRITTEN = ("face_dynamics", "live_link_face")

FLIPS = {
    "mouth": "Swap mouthLeft and mouthRight",
    "jaw": "Swap jawLeft and jawRight",
    "yaw": "Reverse the head's turning left and right",
    "pitch": "Reverse the head's nodding",
    "roll": "Reverse the head's tilting to the side",
}
"""Switches for the directions that trackers leave undocumented."""

_SOUNDS = (".wav", ".flac", ".mp3", ".m4a", ".ogg", ".mov", ".mp4")  # best first; a video is there for its sound
_ROLES = ("_cal", "_raw", "_neutral")  # how Live Link Face ends the names of one recording's files


class NeedsOption(FaceDynamicsError):
    """The file does not say something that reading it needs, and the option that says it was not given."""

    option: str
    """Its name in Python, in the operator and in a job file."""
    example: str

    @property
    def question(self) -> str:
        """The message, without the command line's advice."""
        return str(self.args[0])

    def __str__(self) -> str:
        return f"{self.question} For example: --{self.option.replace('_', '-')} {self.example}"


class NeedsRate(NeedsOption):
    option, example = "fps", "30"


class NeedsAngleUnit(NeedsOption):
    option, example = "angle_unit", "degrees"


class NeedsWeightScale(NeedsOption):
    option, example = "weight_scale", "100"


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


def audio_beside(path: Path) -> Path | None:
    """The sound, or else the video, that has the take's name."""
    return _beside(path, [stem + suffix for suffix in _SOUNDS for stem in (path.stem, _recording(path))])


def neutral_beside(path: Path) -> Path | None:
    """The calibration pose that was recorded with a take, unless the take is calibrated already."""
    if path.stem.lower().endswith(("_cal", "_neutral")):
        return None
    return _beside(path, [f"{_recording(path)}_neutral{path.suffix}"])


def _recording(path: Path) -> str:
    return path.stem.rpartition("_")[0] if path.stem.lower().endswith(_ROLES) else path.stem


def _beside(path: Path, names: list[str]) -> Path | None:
    try:
        listed = _listing(path.parent, path.parent.stat().st_mtime_ns)
    except OSError:
        return None
    files = (path.parent / listed.get(name.lower(), name) for name in names)  # One may be newer than the listing.
    return next((file for file in files if os.path.isfile(file)), None)  # noqa: PTH113  A name may be too long.


@lru_cache(16)
def _listing(folder: Path, _modified: int) -> dict[str, str]:
    """The names in a folder, by their lower case. All the takes in it share this, until the folder changes."""
    return {file.name.lower(): file.name for file in folder.iterdir()}
