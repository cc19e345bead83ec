"""The colour pictures that were recorded with depth: finding their files, and placing them among the depth's frames."""

import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..libraries import library
from .calibration import COLOUR_NAME
from .checks import check_pixels, contents
from .sequences import files_in, frame_numbers, sequences
from .stored import StoredColour, StoredFrame

_PHOTOGRAPHS = (".jpg", ".jpeg", ".bmp", ".webp")
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")
_NUMBER = re.compile(r"[0-9]{1,20}(?:\.[0-9]{1,9})?")
_FEWEST = 0.2  # pictures for each frame of depth; fewer are thumbnails
_SAME_SPAN = 0.05  # the share by which the first or last frame numbers of two streams of one rate may differ


def decode_picture(name: str, data: bytes) -> NDArray[Any]:
    """(rows, columns, 3)"""
    with library("PIL.Image", "pillow").open(io.BytesIO(data), formats=_FORMATS) as image:
        check_pixels(name, *image.size)
        return np.asarray(image.convert("RGB"))


def read_picture(path: Path) -> NDArray[Any]:
    return decode_picture(path.name, contents(path))


def on_one_clock(
    depth: Callable[[], Iterable[StoredFrame]], colour: Callable[[], Iterable[StoredFrame]]
) -> Iterator[StoredColour]:
    """The pictures of a recording whose two streams have timestamps."""
    return placed([frame.time for frame in depth()], colour())


def placed(depth_times: Sequence[float | None], pictures: Iterable[StoredFrame]) -> Iterator[StoredColour]:
    """Pictures placed by their times. Those from before or after the depth are left out."""
    times = np.array(depth_times, float)
    order = np.argsort(times, kind="stable")[: np.isfinite(times).sum()]
    margin = np.median(np.diff(times[order])) if len(order) > 1 else np.inf
    for picture in pictures:
        if picture.time is not None and times[order[0]] - margin <= picture.time <= times[order[-1]] + margin:
            yield StoredColour(float(np.interp(picture.time, times[order], order)), picture.decode)


def colour_beside(root: Path, depth: Sequence[str]) -> Callable[[], Iterator[StoredColour]] | None:
    """The pictures in `root`, or in a folder there that is named for colour, that go with depth files so named."""
    folders = [root, *sorted(item for item in root.iterdir() if COLOUR_NAME.search(item.name) and item.is_dir())]
    found = [
        (folder, names)
        for folder in folders
        for names in sequences(files_in(folder, (*_PHOTOGRAPHS, ".png", ".tif", ".tiff")))
        if len(names) >= _FEWEST * len(depth) and _is_colour(names[0], folder != root)
    ]
    if not found:
        return None
    folder, names = max(found, key=lambda pair: SequenceMatcher(None, pair[1][0], depth[0]).ratio())
    return partial(_placed_files, folder, names, depth)


def _is_colour(name: str, in_own_folder: bool) -> bool:
    named = in_own_folder or COLOUR_NAME.search(name) or name.lower().endswith(_PHOTOGRAPHS)
    return bool(named) and "depth" not in name.lower()


def _placed_files(folder: Path, names: list[str], depth: Sequence[str]) -> Iterator[StoredColour]:
    """By the numbers in their names, if those are of one clock. Otherwise both are taken to last equally long."""
    own, others = _stamps(names), _stamps(depth)
    if frame_numbers(names) and frame_numbers(depth):
        slack = 1 + _SAME_SPAN * np.ptp(others)
        shared = abs(own.min() - others.min()) <= slack and abs(own.max() - others.max()) <= slack
    else:
        shared = own.min() < others.max() and others.min() < own.max()
    if not shared:
        own, others = (_shares(stamps) for stamps in (own, others))
    pictures = [
        StoredFrame(name, partial(read_picture, folder / name), time)
        for time, name in sorted(zip(own.tolist(), names, strict=True))
    ]
    return placed(sorted(others), pictures)


def _stamps(names: Sequence[str]) -> NDArray[Any]:
    """The last number that differs in every name, or else each name's place."""
    columns = zip(*(_NUMBER.findall(name.rpartition(".")[0]) for name in names), strict=False)
    distinct = [column for column in columns if len(set(column)) == len(names)]
    return np.array(frame_numbers(names) or (distinct[-1] if distinct else range(len(names))), float)


def _shares(stamps: NDArray[Any]) -> NDArray[Any]:
    """Of the stream's whole length, which includes the last frame's."""
    return (stamps - stamps.min()) / (np.ptp(stamps) * len(stamps) / max(len(stamps) - 1, 1) or 1)
