"""Our take CSV."""

import re
from pathlib import Path
from typing import TextIO

from ...channels import CHANNELS
from ..tables import head_pose
from ..tables.delimited import write_rows
from ..tables.table import Table, fault
from ..tables.timing import times_of
from ..take import Take

VERSION = 1
_VERSION_LINE = re.compile(r"#\W{0,9}face.?dynamics take[a-z ,]*(\d{1,9})", re.IGNORECASE)
_TRANSLATION, _ROTATION = ("tx", "ty", "tz"), ("qx", "qy", "qz", "qw")
COLUMNS = {"tracked", *_TRANSLATION, *_ROTATION}


def refuse_newer(path: Path, opening: str) -> None:
    """Go by the start of the text alone, since a later version may have any layout."""
    if (match := _VERSION_LINE.search(opening)) and int(match[1]) > VERSION:
        cause = f"the take has format version {match[1]}, and this release reads {VERSION}. Update Face Dynamics."
        raise fault(path, opening.count("\n", 0, match.start()) + 1, cause)


def recognises(table: Table) -> bool:
    return table.has("time", "tracked", *_ROTATION) or any(map(_VERSION_LINE.search, table.preamble))


def read(table: Table, fps: float | None) -> Take:
    poses = head_pose.unit_quaternions(table.vectors(_ROTATION))
    return Take(times_of(table, fps, unit=1), table.stack(CHANNELS), poses, table.vectors(_TRANSLATION))


def write(take: Take, text: TextIO) -> None:
    names = ("time", "tracked", *_TRANSLATION, *_ROTATION, *CHANNELS)
    text.write(f"# Face Dynamics take {VERSION}\n")
    text.write("# Seconds and metres. Left is the performer's left. An empty cell was not measured.\n")
    text.write(",".join(names) + "\n")
    pattern = "%.6f,%d" + ",%.6f" * (len(names) - 2) + "\n"
    write_rows(text, pattern, take.times, 1.0 * take.tracked, take.translations, take.rotations, take.weights)
