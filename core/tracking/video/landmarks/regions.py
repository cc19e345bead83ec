"""The turned square of a picture that a network is shown."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from ....arrays import Floats
from ....footage.footage import Pixels

EYE_CORNERS = (33, 263)
"""The outer ones, on the performer's right and left."""

_MARGIN = 1.5  # A face's region over its bounding box, as the landmark network was trained.
_SHRINK_MARGIN = 0.6  # A region is shrunk n times once it is n plus this times the size that is asked for.
_DIM = 110  # A region whose highlights are below this level, of 255, is brightened to it.
_MOST_GAIN = 8


@dataclass(frozen=True)
class Region:
    """In pixels, with (0, 0) the top left corner of the picture."""

    x: float
    y: float
    side: float
    angle: float = 0.0
    """Radians, clockwise."""

    @property
    def axes(self) -> Floats:
        """(2, 2): the region's right and down, as rows, each as long as its side."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return self.side * np.array([[cos, sin], [-sin, cos]])

    def to_picture(self, points: Floats) -> Floats:
        """(..., 2): pixels, for points (..., 2) that run from 0 to 1 across the region."""
        return (points - 0.5) @ self.axes + (self.x, self.y)

    def from_picture(self, pixels: Floats) -> Floats:
        """The inverse of `to_picture`."""
        return (pixels - (self.x, self.y)) @ self.axes.T / self.side**2 + 0.5

    def distance(self, other: "Region") -> float:
        """How far the centres are apart, plus how much the sizes differ, in sides of the larger."""
        return (math.hypot(self.x - other.x, self.y - other.y) + abs(self.side - other.side) / 2) / max(
            self.side, other.side
        )


def face_region(box: Floats, right_eye: Floats, left_eye: Floats) -> Region:
    """The region for a face whose points (N, 2) are `box`, turned so that the eyes are level."""
    low, high = box.min(axis=0), box.max(axis=0)
    (x, y), (across, down) = (low + high) / 2, left_eye - right_eye
    return Region(float(x), float(y), max(_MARGIN * float((high - low).max()), 1), math.atan2(down, across))


def region_around(landmarks: Floats) -> Region:
    """The region in which to look for a face again, given its landmarks (478, 2 or 3)."""
    return face_region(landmarks[:, :2], *landmarks[list(EYE_CORNERS), :2])


def crop(pixels: Pixels, region: Region, size: int) -> Floats:
    """(size, size, 3), from 0 to 1. It is black beyond the picture, and brightened if it is dim."""
    corners = region.to_picture(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]))
    low = np.maximum(corners.min(axis=0) - 1, 0).astype(int)
    high = np.maximum(corners.max(axis=0) + 2, 0).astype(int)
    part = pixels[low[1] : high[1], low[0] : high[0]]
    if not part.size:
        return np.zeros((size, size, 3), np.float32)
    image, shrink = Image.fromarray(np.ascontiguousarray(part)), max(int(region.side / size - _SHRINK_MARGIN), 1)
    if shrink > 1:  # Sampling alone would alias.
        image = image.reduce(shrink)
    # Where the picture is not enlarged, the mean of four nearest pixels is as good as bilinear sampling, and quicker.
    fine, sampling = (2, Image.Resampling.NEAREST) if region.side > size else (1, Image.Resampling.BILINEAR)
    matrix = np.column_stack([region.axes.T / (fine * size), corners[0] - low]) / shrink
    square = np.asarray(
        image.transform((fine * size,) * 2, Image.Transform.AFFINE, [*matrix.flat], sampling).reduce(fine)
    )
    middle = square[size // 4 : -size // 4 : 4, size // 4 : -size // 4 : 4].ravel()
    highlights = np.partition(middle, rank := len(middle) * 49 // 50)[rank]
    gain = _DIM / float(np.clip(highlights, _DIM / _MOST_GAIN, _DIM))
    scaled = np.multiply(square, gain / 255, dtype=np.float32)
    return np.minimum(scaled, 1, out=scaled) if gain > 1 else scaled
