"""One depth image from a PNG, TIFF, EXR or NPY file, recognised by its first bytes."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...libraries import library
from ..checks import NotDepth, check_pixels, contents
from .exr import read_channels

_PNG = b"\x89PNG\r\n\x1a\n"
_PNG_BITS = 24  # the place in the header
_GREYS = ("1", "L", "LA")
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_EXR = b"\x76\x2f\x31\x01"
_NPY = b"\x93NUMPY"
_PHOTOGRAPHS = (b"\xff\xd8\xff", b"GIF8", b"BM", b"RIFF")
_DEPTH_CHANNELS = ("Z", "DEPTH", "Y", "V")  # the last part of an EXR channel's name


def read_image(path: Path) -> NDArray[Any]:
    """(rows, columns), as stored."""
    data = contents(path)
    for start, decode in ((_PNG, decode_png), (_TIFF, _tiff), (_NPY, _npy)):
        if data.startswith(start):
            return decode(path.name, data)
    if data.startswith(_EXR):
        return _exr(path)
    if data.startswith(_PHOTOGRAPHS):
        raise _not_depth(path.name, "8-bit colour")
    raise ValueError("not a PNG, TIFF, EXR or NPY image")


def _not_depth(name: str, kind: str) -> NotDepth:
    return NotDepth(f"Frame {name} is {kind}, not depth. Export raw depth, as 16-bit or float images of one channel.")


def decode_png(name: str, data: bytes) -> NDArray[Any]:
    open_png = library("PIL.PngImagePlugin", "pillow").PngImageFile
    open_png(io.BytesIO(data)).verify()  # Loading alone skips the checksums.
    with open_png(io.BytesIO(data)) as image:
        if not image.mode.startswith("I"):
            raise _not_depth(name, f"{data[_PNG_BITS]}-bit {'grey' if image.mode in _GREYS else 'colour'}")
        check_pixels(name, *image.size)
        image.decodermaxblock = len(data)  # one call, without the GIL
        return np.asarray(image)


def _tiff(name: str, data: bytes) -> NDArray[Any]:
    with library("PIL.TiffImagePlugin", "pillow").TiffImageFile(io.BytesIO(data)) as image:
        if not image.mode.startswith(("I", "F")):
            raise _not_depth(name, "8-bit grey" if image.mode in _GREYS else "colour")
        check_pixels(name, *image.size)
        if image.is_animated:
            raise NotDepth(f"{name} is a stack of images. Export one file for each frame.")
        return np.array(image)


def _exr(path: Path) -> NDArray[Any]:
    planes = read_channels(path)
    for wanted in _DEPTH_CHANNELS:
        for name, plane in planes.items():
            layer, dot, last = name.rpartition(".")
            if last.upper() == wanted and f"{layer}{dot}X" not in planes:  # or Y and Z are parts of a vector
                return plane
    filled = [plane for name, plane in planes.items() if name != "A" and plane.any()] or list(planes.values())[:1]
    if not all(np.array_equal(plane, filled[0], equal_nan=True) for plane in filled[1:]):
        raise _not_depth(path.name, "colour")
    return filled[0]


def _npy(name: str, data: bytes) -> NDArray[Any]:
    file, formats = io.BytesIO(data), np.lib.format
    read_header = formats.read_array_header_1_0 if formats.read_magic(file) == (1, 0) else formats.read_array_header_2_0
    stored, by_columns, dtype = read_header(file)
    shape = stored if len(stored) == 2 else tuple(side for side in stored if side != 1)
    if len(shape) != 2 or dtype.kind not in "uif" or dtype.itemsize < 2:
        raise _not_depth(name, f"an array of {dtype.name} shaped {stored}")
    check_pixels(name, shape[1], shape[0])
    return np.frombuffer(data, dtype, shape[0] * shape[1], file.tell()).reshape(shape, order="F" if by_columns else "C")
