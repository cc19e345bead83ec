"""The TUM RGB-D layout: `depth.txt` lists a time in seconds and an image for each frame, and `rgb.txt` the colour."""

import math
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ...errors import FaceDynamicsError
from ..calibration import find_calibration
from ..checks import MOST_INDEX_BYTES, check_frames, contents, text_of
from ..codecs.images import read_image
from ..colour import colour_beside, on_one_clock, read_picture
from ..stored import StoredCapture, StoredFrame

_INDEX, _COLOUR_INDEX = "depth.txt", "rgb.txt"
_ROW = re.compile(r'"?([-+]?[0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?)"?[\s,;]+"?([^\s,;"][^"]*)["\s,;]*')


def read(path: Path) -> StoredCapture | None:
    folder = path if path.is_dir() else path.parent
    if folder.name.lower() in ("depth", "rgb") and not (folder / _INDEX).is_file():
        folder = folder.parent
    if not (folder / _INDEX).is_file():
        return None
    rows = _rows(folder / _INDEX)
    if not rows:
        return None

    def stored_frames() -> Iterator[StoredFrame]:
        for time, name in rows:
            yield StoredFrame(name, partial(read_image, folder / name), time)

    def pictures() -> Iterator[StoredFrame]:
        for time, name in _rows(folder / _COLOUR_INDEX):
            yield StoredFrame(name, partial(read_picture, folder / name), time)

    # Other programs borrow the layout, so the benchmark's own camera and unit are no more than likely.
    calibration = partial(find_calibration, [folder])
    listed = (folder / _COLOUR_INDEX).is_file()
    colour = (
        partial(on_one_clock, stored_frames, pictures) if listed else colour_beside(folder, [row[1] for row in rows])
    )
    return StoredCapture(
        folder, len(rows), stored_frames, calibration, in_files=True, sensor="tum", any_camera=True, colour=colour
    )


def _rows(index: Path) -> list[tuple[float, str]]:
    """In order of time. Lines before the first frame are headings."""
    rows: list[tuple[float, str]] = []
    for number, line in enumerate(text_of(contents(index, MOST_INDEX_BYTES)).splitlines(), 1):
        text = line.partition("#")[0].strip().rstrip(",; \t")
        row = _ROW.fullmatch(text) if len(text) < 1000 else None
        if row and math.isfinite(time := float(row[1].replace(",", "."))):
            name = row[2].replace("\\", "/")
            if name.startswith("/") or ".." in name.split("/") or ":" in name:
                raise FaceDynamicsError(
                    f"{_INDEX}, line {number}: {name[:80]} is outside the capture's folder. Give a path inside it."
                )
            rows.append((time, name))
            check_frames(_INDEX, len(rows))
        elif text and rows:
            raise FaceDynamicsError(
                f'{_INDEX}, line {number}: "{text[:80]}" is not a time in seconds and a file. Fix or remove the line.'
            )
    return sorted(rows)
