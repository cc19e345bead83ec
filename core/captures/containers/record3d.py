"""The Record3D app's `.r3d` archive and its EXR export, which share their metadata."""

import json
import re
import struct
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..calibration import Calibration, matrix_lens
from ..capture import Camera
from ..checks import (
    MOST_INDEX_BYTES,
    MOST_PIXELS,
    NotDepth,
    check_bytes,
    check_pixels,
    contents,
    library,
    reading,
    text_of,
)
from ..images import read_image
from ..lens import Lens
from ..options import CaptureOptions
from ..recording import Exposure, Recording
from ..sequences import files_in

_FRAME = re.compile(r"([0-9]{1,9})\.(depth|exr)")
_OLD_SIZES = {480 * 640: (480, 640), 192 * 256: (192, 256)}  # TrueDepth and LiDAR, by their number of pixels
_SOUND = "sound.m4a"


def read_archive(path: Path) -> Recording:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        index = next((name for name in names if PurePosixPath(name).name == "metadata"), None)
        if index is None:
            raise NotDepth(f"{path.name} is a zip, but no Record3D recording. Unpack it, and choose its folder.")
        metadata = json.loads(text_of(_member(archive, index, MOST_INDEX_BYTES)))
    frames = _numbered([name for name in names if name.endswith(".depth")])

    def exposures() -> Iterator[Exposure]:
        with zipfile.ZipFile(path) as archive:
            yield from _exposures(
                path.name, metadata, frames, lambda name: _depth(name, _member(archive, name), metadata)
            )

    notes = (f"Its sound is not used. Unzip {path.name}, and choose the folder, to use it.",) if _SOUND in names else ()
    return Recording(path, len(frames), exposures, partial(_calibration, path.name, metadata), unit=1.0, notes=notes)


def read(path: Path) -> Recording | None:
    """The EXR export, or an archive that was unpacked."""
    folder = path if path.is_dir() else path.parent
    if folder.name in ("depth", "rgb", "rgbd"):
        folder = folder.parent
    for index, inner, suffix in (("metadata.json", "depth", ".exr"), ("metadata", "rgbd", ".depth")):
        if (folder / index).is_file() and (folder / inner).is_dir():
            frames = _numbered([f"{inner}/{name}" for name in files_in(folder / inner, (suffix,))])
            if frames:
                return _read_folder(folder, index, frames)
    return None


def _read_folder(folder: Path, index: str, frames: list[tuple[int, str]]) -> Recording | None:
    with reading(index):
        metadata = json.loads(text_of(contents(folder / index, MOST_INDEX_BYTES)))
        if not {"K", "w", "h"} <= set(metadata):
            return None

    def decode(name: str) -> NDArray[Any]:
        return read_image(folder / name) if name.endswith(".exr") else _depth(name, contents(folder / name), metadata)

    return Recording(
        folder,
        len(frames),
        partial(_exposures, index, metadata, frames, decode),
        partial(_calibration, index, metadata),
        unit=1.0,
        audio=folder / _SOUND if (folder / _SOUND).is_file() else None,
    )


def _numbered(names: list[str]) -> list[tuple[int, str]]:
    return sorted((int(found[1]), name) for name in names if (found := _FRAME.fullmatch(name.rpartition("/")[2])))


def _colour_size(metadata: Any) -> tuple[int, int]:
    """The intrinsics are in the colour image's pixels."""
    return int(metadata["w"]), int(metadata["h"])


def _calibration(source: str, metadata: Any, size: tuple[int, int]) -> Calibration:
    fps = CaptureOptions(fps=float(metadata.get("fps") or 0) or None).fps
    return Calibration(matrix_lens(source, metadata["K"], _colour_size(metadata)), fps=fps)


def _exposures(
    source: str, metadata: Any, frames: list[tuple[int, str]], decode: Callable[[str], NDArray[Any]]
) -> Iterator[Exposure]:
    # Old versions of the app write neither list. One that is too short cannot be matched to the frames.
    last = frames[-1][0] if frames else 0
    lists = (metadata.get(key) or () for key in ("frameTimestamps", "perFrameIntrinsicCoeffs"))
    times, cameras = (values if len(values) > last else None for values in lists)
    for number, name in frames:
        lens = Lens(source, Camera(*map(float, cameras[number])), _colour_size(metadata)) if cameras else None
        yield Exposure(name, partial(decode, name), float(times[number]) if times else None, number, lens)


def _member(archive: zipfile.ZipFile, name: str, most: int = 4 * MOST_PIXELS) -> bytes:
    entry = archive.getinfo(name)
    check_bytes(name, entry.file_size, most)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is not compressed as Record3D does it")
    with archive.open(entry) as file:
        return file.read(entry.file_size)


def _depth(name: str, packed: bytes, metadata: Any) -> NDArray[Any]:
    size = _unpacked_size(packed)
    check_bytes(name, size, 4 * MOST_PIXELS)
    stated = metadata.get("dw"), metadata.get("dh")
    width, height = map(int, stated) if all(stated) else _OLD_SIZES.get(size // 4, _colour_size(metadata))
    if not all(stated) and int(metadata["w"]) > int(metadata["h"]):
        width, height = max(width, height), min(width, height)
    check_pixels(name, width, height)
    if size != 4 * width * height:
        raise ValueError(f"it does not hold {width}x{height} pixels")
    return np.frombuffer(library("lzfse", "lzfse").decompress(packed), "<f4").reshape(height, width)


def _unpacked_size(packed: bytes) -> int:
    """From the headers of an LZFSE stream's blocks. The library has no limit of its own, and grows until all fits."""
    start = total = 0
    while (kind := packed[start : start + 4]) != b"bvx$":
        (size,) = struct.unpack_from("<I", packed, start + 4)
        if kind == b"bvx-":
            start += 8 + size
        elif kind == b"bvxn":
            start += 12 + struct.unpack_from("<I", packed, start + 8)[0]
        elif kind == b"bvx2":
            literals, matches, header = struct.unpack_from("<QQI", packed, start + 8)
            start += max(header, 32) + (literals >> 20 & 0xFFFFF) + (matches >> 40 & 0xFFFFF)
        else:
            raise ValueError("it is not LZFSE")
        total += size
    return total
