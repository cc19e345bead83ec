"""The sidecar files of a take: its sound, and its calibration recording."""

import os
from functools import lru_cache
from pathlib import Path

_SOUNDS = (".wav", ".flac", ".mp3", ".m4a", ".ogg", ".mov", ".mp4")  # best first; a video is there for its sound
_ROLES = ("_cal", "_raw", "_neutral")  # how Live Link Face ends the names of one recording's files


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
