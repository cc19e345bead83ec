"""The landmark model in Blender: whether it may be downloaded, and keeping a file that the user has named."""

from pathlib import Path

import bpy

from ...core.errors import FaceDynamicsError
from ...core.files import atomic_path
from ...core.tracking.video.landmarker_file import URL, NeedsLandmarker, find_landmarker, read_landmarker, stored_path


def download_address(named: Path | None) -> str | None:
    """For a user who has asked for the download. None if the model is at hand; raises if Blender is offline."""
    try:
        find_landmarker(named)
    except NeedsLandmarker:
        if bpy.app.online_access:
            return URL
        raise FaceDynamicsError(offline_advice()) from None
    return None


def offline_advice() -> str:
    return (
        "The landmark model cannot be downloaded while Allow Online Access is off, in Preferences > System > Network. "
        f"Turn it on, or get {URL} and save it as {stored_path()}"
    )


def keep_landmarker(file: Path) -> None:
    """Copy the model to where a download goes, so that it is not asked for again. Raises if it is another file."""
    bundle, path = read_landmarker(file), stored_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FaceDynamicsError(f"Cannot make {path.parent}: {error.strerror}. Check its permissions.") from error
    with atomic_path(path) as scratch:
        scratch.write_bytes(bundle)
