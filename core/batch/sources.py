"""Finding the takes, videos and captures in what a user names, and the files that a job reads."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from urllib.parse import unquote

from ..captures.options import IMAGE_SUFFIXES, RECORDING_SUFFIXES
from ..captures.options import SUFFIXES as CAPTURE_SUFFIXES
from ..errors import FaceDynamicsError
from ..footage.options import PICTURE_SUFFIXES, VIDEO_SUFFIXES
from ..takes.options import SUFFIXES as TAKE_SUFFIXES
from ..takes.sidecars import audio_beside, neutral_beside
from .job import is_capture
from .ledger import STATE, outputs_in
from .signatures import visible

_FRAMES = (*IMAGE_SUFFIXES, *PICTURE_SUFFIXES)
_SEARCHED = {*TAKE_SUFFIXES, *RECORDING_SUFFIXES, *VIDEO_SUFFIXES} - {".gif"}
_FRAME_LIST = "depth.txt"  # of a TUM capture
_FRAME_LOG = "frame_log.csv"  # marks a folder from Live Link Face, whose take.json is a slate
_SIDECAR = re.compile(r"frame_log\.csv|.*(metadata|calibration|intrinsics)\.json|(readme|licen[cs]e|notes)\.txt")


def find_sources(path: Path, written: Callable[[Path], set[Path]] = outputs_in) -> list[Path]:
    """The takes, videos and captures at `path`, in order of name, without what batches have `written` there."""
    if path in written(path.parent):
        return []
    if not path.is_dir():
        return [] if _accompanies(path) else [_whole_capture(path)]
    try:
        found = list(_search(path, written, set()))
    except OSError as error:
        raise FaceDynamicsError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.") from error
    if not found and any(file.suffix.lower() in _FRAMES for file in set(visible(path)) - written(path)):
        return [path]  # an image sequence, or else its job tells the user why not
    accompanying = videos_of_takes(found)
    return [source for source in found if source not in accompanying]


def is_video(source: Path) -> bool:
    """Whether this is an ordinary video, by its name. An .mkv may be a depth recording, and counts as one."""
    suffix = source.suffix.lower()
    return suffix in VIDEO_SUFFIXES and suffix not in RECORDING_SUFFIXES and not source.is_dir()


def videos_of_takes(sources: Collection[Path]) -> set[Path]:
    """The videos among `sources` that have the name of a take or capture beside them, or that of its sound."""
    if not (videos := set(filter(is_video, sources))):
        return videos
    takes = (source for source in sources if source not in videos and not source.is_dir())
    named = {(file.parent, file.stem.lower()) for take in takes for file in (take, audio_beside(take)) if file}
    named |= {(folder.parent, folder.name.lower()) for folder in sources if folder.is_dir()}
    return {video for video in videos if (video.parent, video.stem.lower()) in named}


def name_of(source: Path) -> str:
    """What a source's outputs are called, if nothing else is."""
    return source.name if source.is_dir() else source.stem


def shared_inputs(rig: Path | str, intrinsics: object) -> list[Path]:
    """The calibration and the parts of a rig. What else a rig links to, only Blender can tell."""
    parts = _gltf_parts(rig) if isinstance(rig, Path) and rig.suffix.lower() == ".gltf" else []
    return [intrinsics, *parts] if isinstance(intrinsics, Path) else parts


def extent_of(source: Path) -> Path:
    """The file or folder that is read for a source. Any file of a capture's folder stands for it all."""
    alone = source.is_dir() or not is_capture(source) or source.suffix.lower() in (*RECORDING_SUFFIXES, *VIDEO_SUFFIXES)
    return source if alone else source.parent


def inputs_of(extent: Path) -> list[Path]:
    """The files of a take or capture, with those that go with it."""
    if extent.is_dir():
        return list(_files_under(extent))
    if is_video(extent):
        return [extent]
    neutral = None if is_capture(extent) else neutral_beside(extent)
    return [file for file in (extent, audio_beside(extent), neutral) if file]


def _search(folder: Path, written: Callable[[Path], set[Path]], seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    items = sorted(set(visible(folder)) - written(folder))
    names = {item.name.lower() for item in items}
    if _holds_frames(folder, names):
        yield folder
        return
    for item in items:
        name, suffix = item.name.lower(), item.suffix.lower()
        if item.is_dir():
            if item.resolve() not in seen:
                yield from _search(item, written, seen)
        elif suffix in _SEARCHED:
            slate = name == "take.json" and _FRAME_LOG in names
            if not (slate or _SIDECAR.fullmatch(name) or _accompanies(item)):
                yield item


def _holds_frames(folder: Path, names: set[str]) -> bool:
    if _FRAME_LIST in names or {"metadata", "rgbd"} <= names or any(name.endswith("_depth.bin") for name in names):
        return True
    if "depth" not in names and not any(name.endswith(IMAGE_SUFFIXES) for name in names):
        return False

    from ..captures.checks import NotDepth
    from ..captures.containers import image_folder

    try:
        return image_folder.read(folder) is not None
    except NotDepth:  # thumbnails, or a reference video's frames
        return False
    except FaceDynamicsError:  # Its job reports that, and the others go on.
        return True


def _accompanies(file: Path) -> bool:
    """Whether this is a take's calibration pose, or a file of sound alone."""
    if not is_capture(file):
        return file.stem.lower().endswith("_neutral")
    return file.suffix.lower() not in (*CAPTURE_SUFFIXES, *VIDEO_SUFFIXES) and audio_beside(file) is not None


def _whole_capture(file: Path) -> Path:
    """A frame stands for its folder, so that a shell's `capture/*.png` is one job."""
    part = file.suffix.lower() in (*_FRAMES, ".bin") or file.name == _FRAME_LIST
    return file.parent if part and file.exists() else file


def _files_under(folder: Path) -> Iterator[Path]:
    for item in visible(folder):
        if not item.is_dir():
            yield item
        elif not (item / STATE).exists() and not folder.resolve().is_relative_to(item.resolve()):
            yield from _files_under(item)


def _gltf_parts(rig: Path) -> list[Path]:
    try:
        document = json.loads(rig.read_bytes())
        uris = [part.get("uri", "data:") for kind in ("buffers", "images") for part in document.get(kind, ())]
        return [rig.parent / unquote(uri) for uri in uris if not uri.startswith("data:")]
    except (ValueError, AttributeError, TypeError):  # The job says what is wrong with it.
        return []
