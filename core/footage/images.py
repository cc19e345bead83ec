"""A single picture, or a sequence of numbered ones."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from ..captures.capture import Skipped
from ..captures.checks import reading
from ..captures.sequences import files_in, frame_numbers, sequences
from ..errors import FaceDynamicsError
from ..libraries import MissingLibrary, library
from .footage import USUAL_RATE, Footage, Picture, Pixels, check_size
from .options import PICTURE_SUFFIXES

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")
_SHORTEST = 10  # numbered pictures; one that is picked among fewer is a photograph by itself


def open_images(path: Path, fps: float | None) -> Footage | None:
    """A folder's longest sequence; or a picked picture, with its sequence if it has one. None if there is none."""
    folder = path if path.is_dir() else path.parent
    found = sequences(files_in(folder, PICTURE_SUFFIXES))
    if path.is_dir():
        names = max(found, key=len, default=[])
    else:
        names = next((names for names in found if path.name in names), [path.name])
        names = names if len(names) >= _SHORTEST and frame_numbers(names) else [path.name]
    if not names:
        return None
    notes = []
    if len(names) > 1:
        rate = "" if fps else f", taken as {USUAL_RATE} a second"
        notes.append(f"The pictures are {names[0]} to {names[-1]}{rate}.")
    frames = partial(_pictures, folder, names, fps or USUAL_RATE)
    return Footage(
        folder.name if len(names) > 1 else Path(names[0]).stem,
        folder / names[0],
        len(names),
        frames,
        None,
        tuple(notes),
    )


def _pictures(folder: Path, names: list[str], fps: float) -> Iterator[Picture | Skipped]:
    numbers, shape = frame_numbers(names) or range(len(names)), None
    for index, name in enumerate(names):
        time = (numbers[index] - numbers[0]) / fps
        try:
            pixels = _read(folder / name)
            if pixels.shape != (shape := shape or pixels.shape):
                raise FaceDynamicsError(f"{name} is not the size of the pictures before it.")
            yield Picture(index, time, pixels)
        except MissingLibrary:
            raise
        except FaceDynamicsError as error:
            yield Skipped(index, time, str(error))


def _read(path: Path) -> Pixels:
    with reading(path.name), library("PIL.Image", "pillow").open(path, formats=_FORMATS) as image:
        check_size(path.name, *image.size)
        return np.asarray(library("PIL.ImageOps", "pillow").exif_transpose(image).convert("RGB"))
