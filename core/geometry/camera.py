"""The pinhole camera."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Camera:
    """A pinhole, in the pixels of the depth image: x right, y down, and (0, 0) the middle of the first pixel."""

    fx: float
    fy: float
    cx: float
    cy: float
