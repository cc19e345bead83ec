"""Opening whatever can be tracked: a depth capture, or else footage."""

import os
from dataclasses import replace
from pathlib import Path

from ..captures.calibration import find_calibration
from ..captures.capture import Capture
from ..captures.checks import NotDepth, reading
from ..captures.options import SUFFIXES, CaptureOptions
from ..captures.readers import open_capture
from ..captures.sequences import files_in
from .footage import Footage, Picture
from .images import open_images
from .options import PICTURE_SUFFIXES, VIDEO_SUFFIXES
from .videos import open_video

_DEFAULTS = CaptureOptions()


def open_input(path: Path | str, options: CaptureOptions = _DEFAULTS) -> Capture | Footage:
    """A depth capture, as `open_capture` gives it; or a video, a folder of pictures or a picture.

    A video file is footage, whatever lies beside it, and so is a picture that is not among depth frames. Grey or
    colourised pictures of depth raise NotDepth: they are known by intrinsics beside them, or by any option but `fps`.
    Raises FaceDynamicsError as `open_capture` does.
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100  (Path.resolve would follow a linked frame out of its folder)
    suffix, wants_depth = path.suffix.lower(), replace(options, fps=None) != _DEFAULTS
    if suffix in VIDEO_SUFFIXES and suffix != ".mkv" and path.is_file() and not wants_depth:
        return open_video(path)
    try:
        return open_capture(path, options, or_beside=wants_depth or path.is_dir() or suffix not in PICTURE_SUFFIXES)
    except NotDepth as error:
        with reading(path.name):
            if not wants_depth and (footage := _footage(path, options.fps)):
                return footage
        if path.is_file() and suffix not in (*VIDEO_SUFFIXES, *PICTURE_SUFFIXES, *SUFFIXES):
            raise NotDepth(f"{error} Or choose a video or a picture.") from error
        raise


def _footage(path: Path, fps: float | None) -> Footage | None:
    if path.is_dir() and len(videos := files_in(path, VIDEO_SUFFIXES)) == 1 and not files_in(path, PICTURE_SUFFIXES):
        path /= videos[0]
    if path.is_file() and path.suffix.lower() not in PICTURE_SUFFIXES:
        return open_video(path) if path.suffix.lower() in VIDEO_SUFFIXES else None
    if not (footage := open_images(path, fps)):
        return None
    folder = footage.path.parent
    folders = [folder, folder.parent] if "depth" in folder.name.lower() else [folder]
    first = next((item for item in footage.frames() if isinstance(item, Picture)), None)
    return None if first and find_calibration(folders, first.pixels.shape[1::-1]).lens else footage
