"""The files that hold footage, and the choices in tracking it. Imports nothing heavy: dialogs read it."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import FaceDynamicsError

VIDEO_SUFFIXES = (
    ".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".wmv", ".mpg", ".mpeg", ".mts", ".m2ts", ".ts", ".mxf", ".flv",
    ".ogv", ".3gp", ".dv", ".gif",
)  # fmt: skip
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")


@dataclass(frozen=True)
class VideoOptions:
    face: int | None = None
    """Whom to follow, counting from 1 at the left of the first picture that has so many faces. None is the largest."""
    landmarker: Path | None = None
    """The landmark model's file, if it is not where `find_landmarker` looks."""

    def __post_init__(self) -> None:
        if self.face is not None and self.face < 1:
            raise FaceDynamicsError(f"There is no face number {self.face}. Count from 1, at the left of the picture.")
