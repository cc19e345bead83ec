"""Opening a depth capture, whichever container it is in."""

import os
from collections.abc import Callable
from pathlib import Path

from ..errors import FaceDynamicsError
from .assembly import assemble
from .capture import Capture
from .checks import NotDepth, reading
from .containers import azure_kinect, biwi, image_folder, realsense_bag, realsense_db3, record3d, tum
from .options import IMAGE_SUFFIXES, RECORDING_SUFFIXES, CaptureOptions
from .sequences import files_in
from .stored import StoredCapture

_FILES: dict[bytes, Callable[[Path], StoredCapture]] = {  # by their first bytes
    b"#ROSBAG V": realsense_bag.read,
    b"SQLite format 3": realsense_db3.read,
    b"\x1a\x45\xdf\xa3": azure_kinect.read,
    b"PK\x03\x04": record3d.read_archive,
}
_FOLDERS: tuple[Callable[[Path], StoredCapture | None], ...] = (record3d.read, tum.read, biwi.read, image_folder.read)
_VIDEO_SUFFIXES = (".mp4", ".mov", ".avi", ".webm")
_LIVE_LINK = "depth_data.bin"
_KINDS = "depth images (16-bit PNG or TIFF, EXR, NPY), a TUM or Biwi folder, or a .r3d, .bag, .db3 or .mkv recording"
_DEFAULTS = CaptureOptions()


def open_capture(path: Path | str, options: CaptureOptions = _DEFAULTS, *, or_beside: bool = True) -> Capture:
    """The capture at `path`: its file, its folder, or any file in its folder. Only its first frames are read here.

    Without `or_beside`, a file does not stand for a recording that lies beside it.
    Raises NeedsIntrinsics, NeedsUnit or NeedsTimeUnit if `options` must supply that, and FaceDynamicsError if it is
    missing, damaged or not depth.
    """
    path = Path(os.path.abspath(path))  # noqa: PTH100  (Path.resolve would follow a linked frame out of its folder)
    with reading(path.name):
        if not path.exists():
            raise FaceDynamicsError(f"There is no file or folder at {path}. Check the path.")
        return assemble(_container(path, or_beside), options)


def _container(path: Path, or_beside: bool = True) -> StoredCapture:
    refusal = None
    if read_file := _file_reader(path):
        try:
            with reading(path.name):
                return read_file(path)
        except NotDepth as error:  # It may be the colour video of the frames beside it.
            refusal = error
    elif path.suffix.lower() in _VIDEO_SUFFIXES:
        refusal = NotDepth(f"{path.name} is a colour video, not depth. Choose {_KINDS}.")
    elif path.suffix.lower() in RECORDING_SUFFIXES and path.is_file():
        raise FaceDynamicsError(f"{path.name} does not begin as a {path.suffix} recording does. Copy it again.")

    folder = path if path.is_dir() else path.parent
    if (folder / _LIVE_LINK).is_file() and (path.name == _LIVE_LINK or not files_in(folder, IMAGE_SUFFIXES)):
        raise NotDepth(
            f"{_LIVE_LINK} is Live Link Face's depth video, whose compression is proprietary. "
            "Record in the app's Live Link (ARKit) mode, and import its CSV as a take."
        )
    try:
        for read_folder in _FOLDERS:
            if container := read_folder(path):
                return container
    except NotDepth as error:  # Those may be a recording's thumbnails.
        refusal = refusal or error

    files = files_in(folder, RECORDING_SUFFIXES) if or_beside and not read_file else []
    if len(files) > 1:
        raise FaceDynamicsError(f"{folder.name} holds {len(files)} recordings, such as {files[0]}. Choose one of them.")
    if files:
        return _container(folder / files[0])
    inside = [item for item in folder.iterdir() if not item.name.startswith((".", "__MACOSX"))]
    if len(inside) == 1 and inside[0].is_dir():  # as unpacking a zip leaves it
        return _container(inside[0])
    raise refusal or NotDepth(f"{path.name} is not a depth capture. Choose {_KINDS}.")


def _file_reader(path: Path) -> Callable[[Path], StoredCapture] | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(max(map(len, _FILES)))
    return next((read for signature, read in _FILES.items() if start.startswith(signature)), None)
