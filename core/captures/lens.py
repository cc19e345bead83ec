"""A camera's calibration: fitting it to an image's size, removing its distortion, and undoing a mirror image."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices
from ..geometry.camera import Camera
from .options import SENSORS, NeedsIntrinsics

_SAME_SHAPE = 0.02  # relative difference of two aspect ratios
_OFF_CENTRE = 0.15  # share of the image by which a real camera's centre never misses the middle
_INVERTING_STEPS = 12


@dataclass(frozen=True)
class Lens:
    source: str
    """Where these figures come from, for messages."""
    camera: Camera
    size: tuple[int, int] | None = None
    """The width and height that `camera` is for, if that is stated."""
    distortion: tuple[float, ...] = ()
    """OpenCV's k1 k2 p1 p2 k3 k4 k5 k6, or the first few."""
    inverse: bool = False
    """Whether those lead from the recorded image to the pinhole's, the other way from OpenCV's."""

    def __post_init__(self) -> None:
        camera = self.camera
        numbers = (camera.fx, camera.fy, camera.cx, camera.cy, *self.distortion)
        if not all(abs(number) < 1e6 for number in numbers) or min(camera.fx, camera.fy, *self.size or ()) < 1:
            raise NeedsIntrinsics(
                f"The intrinsics in {self.source} are not a camera's (fx {camera.fx:g}, fy {camera.fy:g}, "
                f"cx {camera.cx:g}, cy {camera.cy:g}). Give them in pixels, with positive focal lengths and size."
            )
        if any(self.distortion[8:]):
            raise NeedsIntrinsics(
                f"{self.source} uses thin-prism or tilt distortion. Calibrate with at most eight coefficients."
            )


def sensor_lens(key: str) -> Lens:
    sensor = SENSORS[key]
    width, height = sensor.size
    return Lens(f"the {key} preset", Camera(sensor.focal, sensor.focal, (width - 1) / 2, (height - 1) / 2), sensor.size)


def fitted(lens: Lens, width: int, height: int) -> Lens:
    """The same lens, in the pixels of an image of this size."""
    camera = lens.camera
    if lens.size is None:
        if max(abs(camera.cx / width - 0.5), abs(camera.cy / height - 0.5)) > _OFF_CENTRE:
            raise NeedsIntrinsics(
                f"The intrinsics in {lens.source} are centred on ({camera.cx:g}, {camera.cy:g}), so they are not for "
                f"frames of {width}x{height}. Add the width and height that they are for, or give --intrinsics."
            )
        return replace(lens, size=(width, height))
    if lens.size == (width, height):
        return lens
    across, down = width / lens.size[0], height / lens.size[1]
    if math.isclose(across, down, rel_tol=_SAME_SHAPE):
        # It is the image's corner that stays put, half a pixel from the first pixel's middle.
        centre = (camera.cx + 0.5) * across - 0.5, (camera.cy + 0.5) * down - 0.5
        return replace(lens, camera=Camera(camera.fx * across, camera.fy * down, *centre), size=(width, height))
    if math.isclose(width / lens.size[1], height / lens.size[0], rel_tol=_SAME_SHAPE):
        # The frames were turned on their side. Which way is unknown, so only what holds for both ways is kept.
        turned = Camera(camera.fy, camera.fx, (lens.size[1] - 1) / 2, (lens.size[0] - 1) / 2)
        radial = tuple(0.0 if place in (2, 3) else value for place, value in enumerate(lens.distortion))
        return fitted(replace(lens, camera=turned, size=lens.size[::-1], distortion=radial), width, height)
    raise NeedsIntrinsics(
        f"The intrinsics in {lens.source} are for {lens.size[0]}x{lens.size[1]}, another shape than these frames' "
        f"{width}x{height}. Give the depth camera's own with --intrinsics."
    )


def undistorted(depth: NDArray[Any], lens: Lens) -> NDArray[Any]:
    """What a pinhole with the same `camera` would have seen; `lens` is fitted to the image.

    Each pixel copies the nearest measurement. A blend would put points in the air between a head and a wall.
    """
    if not any(lens.distortion):
        return depth
    sources, unseen = _sources(lens, *depth.shape)
    straight = depth.take(sources)
    straight.put(unseen, 0)
    return straight


def flipped(depth: NDArray[Any], camera: Camera) -> tuple[NDArray[Any], Camera]:
    """The same points with x negated."""
    return np.ascontiguousarray(depth[:, ::-1]), replace(camera, cx=depth.shape[1] - 1 - camera.cx)


@lru_cache(maxsize=1)
def _sources(lens: Lens, height: int, width: int) -> tuple[Indices, Indices]:
    """For each pinhole pixel, the flat index of the recorded one (height, width); and the pixels that have none."""
    camera = lens.camera
    k1, k2, p1, p2, k3, k4, k5, k6 = (*lens.distortion, *[0.0] * 8)[:8]
    x = (np.arange(width) - camera.cx) / camera.fx
    y = (np.arange(height)[:, None] - camera.cy) / camera.fy

    def gain(r2: Floats) -> Floats:
        return (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))

    def bent(x: Floats, y: Floats) -> tuple[Floats, Floats]:
        r2 = x * x + y * y
        radial = gain(r2)
        return x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x), y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)

    with np.errstate(all="ignore"):
        u, v = (x, y) if lens.inverse else bent(x, y)
        for _ in range(_INVERTING_STEPS if lens.inverse else 0):
            reached = bent(u, v)
            u, v = u + x - reached[0], v + y - reached[1]
        column, row = np.rint(u * camera.fx + camera.cx), np.rint(v * camera.fy + camera.cy)
        # Beyond the field that it was fitted in, the polynomial folds back, and would show the scene twice.
        r2 = x * x + y * y
        radii = np.linspace(0, math.sqrt(r2.max()), 512)
        folds = radii[1:][np.diff(radii * gain(radii**2)) <= 0]
        seen = (column >= 0) & (column < width) & (row >= 0) & (row < height) & (r2 < folds.min(initial=np.inf) ** 2)
        return np.where(seen, row * width + column, 0).astype(np.intp), np.flatnonzero(~seen)
