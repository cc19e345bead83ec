"""The Biwi Kinect Head Pose Database: a folder of run-length coded `_depth.bin` files, and `depth.cal`."""

import struct
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..calibration import find_calibration
from ..checks import check_pixels, contents
from ..colour import colour_beside
from ..sequences import files_in, stored_frames
from ..stored import StoredCapture

_PAIR = struct.Struct("<ii")


def read(path: Path) -> StoredCapture | None:
    folder = path if path.is_dir() else path.parent
    names = files_in(folder, ("_depth.bin",))
    if not names:
        return None
    frames = partial(stored_frames, folder, names, _decode, numbered=True)
    calibration, colour = partial(find_calibration, [folder]), colour_beside(folder, names)
    return StoredCapture(folder, len(names), frames, calibration, unit=0.001, colour=colour)


def _decode(path: Path) -> NDArray[Any]:
    """Width and height; then runs of a count of empty pixels, a count of filled ones, and their millimetres."""
    data = contents(path)
    width, height = _PAIR.unpack_from(data)
    check_pixels(path.name, width, height)
    depth = np.zeros(width * height, "<i2")
    source, target = memoryview(data), depth.data.cast("B")
    start, pixel = _PAIR.size, 0
    while pixel < depth.size:
        empty, filled = _PAIR.unpack_from(data, start)
        start, pixel = start + _PAIR.size, pixel + empty
        if min(empty, filled) < 0 or empty + filled == 0 or pixel + filled > depth.size:
            raise ValueError("a run of pixels does not fit the image")
        if start + 2 * filled > len(data):
            raise ValueError("it is cut short")
        target[2 * pixel : 2 * (pixel + filled)] = source[start : start + 2 * filled]
        start, pixel = start + 2 * filled, pixel + filled
    return depth.reshape(height, width)
