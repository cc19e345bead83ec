"""The Record3D app's `.r3d` archive and its EXR export, which share their metadata."""

import json
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import FaceDynamicsError
from ...geometry.camera import Camera
from ..calibration import Calibration, matrix_lens
from ..checks import MOST_INDEX_BYTES, MOST_PIXELS, check_bytes, check_pixels, contents, reading, text_of
from ..codecs import lzfse_blocks
from ..codecs.images import read_image
from ..colour import decode_picture, placed
from ..options import CaptureOptions
from ..sequences import files_in
from ..stored import StoredCapture, StoredColour, StoredFrame

_FRAME = re.compile(r"([0-9]{1,9})\.(depth|exr|jpg)", re.IGNORECASE)
_OLD_SIZES = {480 * 640: (480, 640), 192 * 256: (192, 256)}  # TrueDepth and LiDAR, by their number of pixels
_SOUND = "sound.m4a"
_MOST_DEPTH_BYTES = 4 * MOST_PIXELS


def read_archive(path: Path) -> StoredCapture:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        indexes = [name for name in names if PurePosixPath(name).name == "metadata"]
        if len(indexes) != 1:
            raise FaceDynamicsError(f"{path.name} is a zip of other files. Unpack it, and choose the capture in it.")
        metadata = json.loads(text_of(_member(archive, indexes[0], MOST_INDEX_BYTES)))
    frames = _numbered([name for name in names if name.endswith(".depth")])

    def stored_frames() -> Iterator[StoredFrame]:
        with zipfile.ZipFile(path) as archive:
            yield from _stored_frames(metadata, frames, lambda name: _depth(name, _member(archive, name), metadata))

    def pictures() -> Iterator[StoredColour]:
        with zipfile.ZipFile(path) as archive:
            yield from _pictures(frames, photographs, partial(_member, archive))

    photographs = _numbered([name for name in names if name.endswith(".jpg")])
    notes = (f"Its sound is not used. Unzip {path.name}, and choose the folder, to use it.",) if _SOUND in names else ()
    calibration, colour = partial(_calibration, path.name, metadata), pictures if photographs else None
    return StoredCapture(path, len(frames), stored_frames, calibration, unit=1.0, notes=notes, colour=colour)


def read(path: Path) -> StoredCapture | None:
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


def _read_folder(folder: Path, index: str, frames: list[tuple[int, str]]) -> StoredCapture | None:
    with reading(index):
        metadata = json.loads(text_of(contents(folder / index, MOST_INDEX_BYTES)))
        if not {"K", "w", "h"} <= set(metadata):
            return None

    def decode(name: str) -> NDArray[Any]:
        is_image = name.lower().endswith(".exr")
        return read_image(folder / name) if is_image else _depth(name, contents(folder / name), metadata)

    inner = [name for name in ("rgb", "rgbd") if (folder / name).is_dir()]
    photographs = _numbered([f"{each}/{name}" for each in inner for name in files_in(folder / each, (".jpg",))])
    return StoredCapture(
        folder,
        len(frames),
        partial(_stored_frames, metadata, frames, decode),
        partial(_calibration, index, metadata),
        unit=1.0,
        audio=folder / _SOUND if (folder / _SOUND).is_file() else None,
        colour=partial(_pictures, frames, photographs, lambda name: contents(folder / name)) if photographs else None,
    )


def _pictures(
    frames: list[tuple[int, str]], photographs: list[tuple[int, str]], load: Callable[[str], bytes]
) -> Iterator[StoredColour]:
    """Each has the number of its frame of depth."""

    def decode(name: str) -> NDArray[Any]:
        return decode_picture(name, load(name))

    stored = (StoredFrame(name, partial(decode, name), number) for number, name in photographs)
    return placed([number for number, _ in frames], stored)


def _numbered(names: list[str]) -> list[tuple[int, str]]:
    return sorted((int(found[1]), name) for name in names if (found := _FRAME.fullmatch(name.rpartition("/")[2])))


def _colour_size(metadata: Any) -> tuple[int, int]:
    """The intrinsics are in the colour image's pixels."""
    return int(metadata["w"]), int(metadata["h"])


def _calibration(source: str, metadata: Any, size: tuple[int, int]) -> Calibration:
    fps = CaptureOptions(fps=float(metadata.get("fps") or 0) or None).fps
    return Calibration(matrix_lens(source, metadata["K"], _colour_size(metadata)), fps=fps)


def _stored_frames(
    metadata: Any, frames: list[tuple[int, str]], decode: Callable[[str], NDArray[Any]]
) -> Iterator[StoredFrame]:
    # Old versions of the app write neither list. One that is too short cannot be matched to the frames.
    last = frames[-1][0] if frames else 0
    lists = (metadata.get(key) or () for key in ("frameTimestamps", "perFrameIntrinsicCoeffs"))
    times, cameras = (values if len(values) > last else None for values in lists)
    for number, name in frames:
        camera = Camera(*map(float, cameras[number])) if cameras else None
        yield StoredFrame(name, partial(decode, name), float(times[number]) if times else None, number, camera)


def _member(archive: zipfile.ZipFile, name: str, most: int = _MOST_DEPTH_BYTES) -> bytes:
    entry = archive.getinfo(name)
    check_bytes(name, entry.file_size, most)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is not compressed as Record3D does it")
    with archive.open(entry) as file:
        return file.read(entry.file_size)


def _depth(name: str, packed: bytes, metadata: Any) -> NDArray[Any]:
    pixels = np.frombuffer(lzfse_blocks.decompress(name, packed, _MOST_DEPTH_BYTES), "<f4")
    width, height = _depth_size(metadata, pixels.size)
    check_pixels(name, width, height)
    if pixels.size != width * height:
        raise ValueError(f"it does not hold {width}x{height} pixels")
    return pixels.reshape(height, width)


def _depth_size(metadata: Any, pixels: int) -> tuple[int, int]:
    """Width and height. Old versions of the app state only the colour image's, which lies the same way round."""
    if metadata.get("dw") and metadata.get("dh"):
        return int(metadata["dw"]), int(metadata["dh"])
    width, height = _colour_size(metadata)
    short, long = _OLD_SIZES.get(pixels, sorted((width, height)))
    return (long, short) if width > height else (short, long)
