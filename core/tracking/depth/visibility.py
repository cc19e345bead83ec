"""The ray visibility score of Sheng et al., section B.1.

Each model point meets the depth pixel on its camera ray. On the surface it pays a Gaussian cost. Behind the
surface it is occluded, and pays a small constant; in front of it, it floats where the camera saw nothing,
and pays a large one. So a hand costs little and a misplaced model a lot. We round off the paper's switch
between the labels, so that the score has a derivative everywhere.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Floats, Mask
from ...captures.capture import FARTHEST, Frame

OCCLUDED = 3.0
"""The cost of a point that is behind the surface, or on a hole in the depth."""
FLOATING = 6.0

_GRAZING = 0.25  # The cosine below which a sensor does not see a surface.


@dataclass(frozen=True, eq=False)
class Correspondences:
    """The depth pixels that P surface samples project to. All arrays are (..., P)."""

    distances: Floats
    """Point-to-plane: metres that the measured surface lies outside the model, along the model's normal."""
    facing: Floats
    """From 0 for a point that faces away or is seen at a grazing angle, to 1."""
    measured: Mask
    """Whether the point is in the image, on a pixel that has a depth."""

    @cached_property
    def confidence(self) -> Floats:
        return self.facing * self.measured

    def costs(self, variances: Floats) -> Floats:
        """Each point's share of the score, before it is weighed by `facing`."""
        return np.where(self.measured, cost(self.distances, variances), OCCLUDED)

    def score(self, costs: Floats, importance: Floats) -> Floats:
        """(...): the mean of `costs` over the points that face the camera; the worst if none does."""
        return self.share(costs - FLOATING, importance) + FLOATING

    def share(self, values: Floats | Mask, importance: Floats) -> Floats:
        """(...): the mean of values over the points that face the camera."""
        return (self.facing * values) @ importance / np.maximum(self.facing @ importance, 1e-9)

    def labels(self, variances: Floats) -> tuple[Mask, Mask, Mask]:
        """The points that are on the surface, behind it, and in front of it."""
        seen, near = self.confidence > 0, self.distances**2 < 2 * OCCLUDED * variances
        return seen & near, seen & ~near & (self.distances > 0), seen & ~near & (self.distances < 0)


def find_correspondences(points: Floats, normals: Floats, poses: Floats, frame: Frame) -> Correspondences:
    """Project points and normals (3, P) in the head's space into the frame, for poses (..., 3, 4)."""
    camera, poses = frame.camera, poses.astype(np.float32)
    x, y, z = np.moveaxis(poses[..., :3] @ points + poses[..., 3:], -2, 0)
    nx, ny, nz = np.moveaxis(poses[..., :3] @ normals, -2, 0)
    fx, fy, cx, cy = np.array([camera.fx, camera.fy, camera.cx, camera.cy], np.float32)
    nearness = 1 / np.maximum(z, np.float32(0.02))
    u, v, depth = pixels_on_rays(frame, x * nearness, y * nearness)
    measured = (depth > 0) & (depth < FARTHEST)

    plane = nx * x + ny * y + nz * z
    distances = (depth * (nx * (u - cx) / fx + ny * (v - cy) / fy + nz) - plane) * measured
    cosine = -plane * nearness
    return Correspondences(distances, np.minimum(1.5 * cosine, 1) * (cosine > _GRAZING), measured)


def pixels_on_rays(frame: Frame, across: Floats, down: Floats) -> tuple[Floats, Floats, Floats]:
    """The column, row and metres of the pixel nearest to each ray (across, down, 1). Outside the image, 0 metres."""
    camera, (rows, columns) = frame.camera, frame.depth.shape
    u = np.rint(across * np.float32(camera.fx) + np.float32(camera.cx))
    v = np.rint(down * np.float32(camera.fy) + np.float32(camera.cy))
    inside = (u >= 0) & (u < columns) & (v >= 0) & (v < rows)
    depth = frame.depth.take((v.astype(np.intp) * columns + u.astype(np.intp)) * inside) * inside
    return u, v, depth.astype(np.float32) * np.float32(frame.unit)


def cost(distances: Floats, variances: Floats) -> Floats:
    """d^2 / 2 variance near the surface, levelling off at `OCCLUDED` behind it and `FLOATING` in front."""
    gaussian = distances * distances / (2 * variances)
    return gaussian / (1 + gaussian * _inverse_limits(distances))


def robust_weights(distances: Floats, variances: Floats) -> Floats:
    """cost'(d) / d: each point's weight in iteratively reweighted least squares."""
    return variances / (variances + distances * distances * _inverse_limits(distances) / 2) ** 2


def _inverse_limits(distances: Floats) -> Floats:
    return np.float32(1 / FLOATING) + (distances > 0) * np.float32(1 / OCCLUDED - 1 / FLOATING)
