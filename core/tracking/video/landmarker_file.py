"""Google's landmark model: where it is kept, and fetching it when the user asks. Imports nothing heavy."""

import hashlib
import os
import sys
from pathlib import Path

from ...errors import FaceDynamicsError
from ...files import atomic_path
from ...progress import Progress, no_progress

URL = "https://storage.googleapis.com/mediapipe-models/face_landmarker/face_landmarker/float16/1/face_landmarker.task"
SIZE = 3_758_596  # bytes
SHA256 = "64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff"
VARIABLE = "FACE_DYNAMICS_LANDMARKER"

_PATIENCE = 30  # seconds without an answer
_BLOCK = 1 << 17  # bytes


class NeedsLandmarker(FaceDynamicsError):
    """The model has not been downloaded, and no file is named."""


def stored_path() -> Path:
    """Where the download is kept, among the user's data. Blender and the command line share it."""
    folders = {"win32": os.environ.get("LOCALAPPDATA"), "darwin": Path.home() / "Library" / "Application Support"}
    folder = folders.get(sys.platform, os.environ.get("XDG_DATA_HOME")) or Path.home() / ".local" / "share"
    return Path(folder) / "face_dynamics" / "face_landmarker.task"


def find_landmarker(named: Path | None = None) -> Path:
    """The `named` file, or else that of the environment variable, or else the download. Raises NeedsLandmarker."""
    if path := named or os.environ.get(VARIABLE):
        return Path(path)
    if not stored_path().is_file():
        raise NeedsLandmarker(
            "Tracking video needs Google's Face Landmarker model (3.8 MB), which is not on this computer. "
            f"Let Face Dynamics download it (on the command line, add --download-landmarker). {_by_hand()}"
        )
    return stored_path()


def read_landmarker(named: Path | None = None) -> bytes:
    """The contents of the file that `find_landmarker` gives. No other model is accepted."""
    path = find_landmarker(named)
    try:
        with path.open("rb") as file:
            bundle = file.read(SIZE + 1)
    except OSError as error:
        raise FaceDynamicsError(f"Cannot read the landmark model {path}: {error.strerror}. Get {URL}") from error
    if not _is_model(bundle):
        raise FaceDynamicsError(f"{path} is not Google's Face Landmarker model, or is damaged. Replace it with {URL}")
    return bundle


def download_landmarker(progress: Progress = no_progress, url: str = URL) -> Path:
    """Fetch the model to `stored_path`, unless it is there and whole. Call it only when the user has asked."""
    from http.client import HTTPException
    from urllib.request import urlopen

    path, bundle = stored_path(), b""
    try:
        if path.is_file() and _is_model(path.read_bytes()):
            return path
        with urlopen(url, timeout=_PATIENCE) as answer:
            while len(bundle) <= SIZE and (block := answer.read(_BLOCK)):
                bundle += block
                progress("Downloading the landmark model", len(bundle) // 1000, SIZE // 1000)
        if not _is_model(bundle):
            raise FaceDynamicsError(f"The download is not the landmark model: its checksum differs. {_by_hand()}")
        path.parent.mkdir(parents=True, exist_ok=True)
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise FaceDynamicsError(f"The landmark model could not be downloaded ({cause}). {_by_hand()}") from error
    with atomic_path(path) as scratch:
        scratch.write_bytes(bundle)
    return path


def _is_model(bundle: bytes) -> bool:
    return hashlib.sha256(bundle).hexdigest() == SHA256


def _by_hand() -> str:
    return f"To install it by hand, get {URL} and save it as {stored_path()}, or set {VARIABLE} to its path."
