"""A square, upright view that follows the head through a capture, and shaded depth and meshes as seen in it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d, map_coordinates

from ...arrays import Floats, Indices
from ...captures.capture import FARTHEST, Frame
from ...footage.footage import Pixels
from ...geometry.camera import Camera
from ...geometry.raster import paint, project
from ...geometry.surface import area_vectors, smoothstep, unit, vertex_normals
from ...takes.take import Take
from ..result import poses_of
from ..video.landmarks.regions import Region, crop

SIDE = 320  # pixels

_WIDTH = 0.32  # metres that the view spans at the head
_AIM = np.array([0.0, -0.005, 0.03])  # the middle of the view, in the head's space
_LAG = 0.2  # seconds over which the view's path is smoothed
_BLUR = 1.0  # pixels of the depth image
_DEPTH_CUE = (0.05, 0.5)  # metres behind the head at which things begin to dim, and are dimmest
_LIGHT = unit(np.array([-0.35, -0.45, -0.82]))  # from the upper left of the view


@dataclass(frozen=True, eq=False)
class Closeup:
    centre: Floats
    """(3,): in the camera's space."""
    rotation: Floats
    """(3, 3): from the camera's axes to the view's, a number of quarter turns about z."""

    def project(self, points: Floats) -> Floats:
        """(..., 2): the pixels of points (..., 3) in the camera's space."""
        offsets = points / np.maximum(points[..., 2:], 1e-3) * self.centre[2] - self.centre
        return offsets @ self.rotation[:2].T * (SIDE / _WIDTH) + (SIDE - 1) / 2

    def shade_depth(self, frame: Frame) -> Floats:
        """(SIDE, SIDE): brightness from 0, where there is no depth, to 1."""
        across = (np.arange(SIDE) - (SIDE - 1) / 2) * (_WIDTH / SIDE)
        x, y = (
            (self.centre[axis] + across * self.rotation[0, axis] + across[:, None] * self.rotation[1, axis])
            / self.centre[2]
            for axis in (0, 1)
        )
        camera = frame.camera
        places = np.array([y * camera.fy + camera.cy, x * camera.fx + camera.cx])
        first = np.maximum(places.min(axis=(1, 2)) - 3, 0).astype(int)
        stop = np.maximum(places.max(axis=(1, 2)) + 4, 0).astype(int)
        depth = frame.depth[first[0] : stop[0], first[1] : stop[1]] * np.float32(frame.unit)
        if not depth.size:
            return np.zeros((SIDE, SIDE))
        known = ((depth > 0) & (depth < FARTHEST)).astype(np.float32)
        behind = np.clip(depth - self.centre[2], -self.centre[2], _DEPTH_CUE[1]) * known
        behind = gaussian_filter(behind, _BLUR) / np.maximum(gaussian_filter(known, _BLUR), 1e-6)
        down, right = (np.gradient(np.pad(behind, 1, "edge"), axis=axis)[1:-1, 1:-1] for axis in (0, 1))
        pixel = np.full_like(behind, self.centre[2])
        normals = unit(np.dstack([right * camera.fx, down * camera.fy, -pixel]))
        brightness = self._lit(normals) * known * (0.25 + 0.75 * smoothstep(behind, *_DEPTH_CUE))
        return map_coordinates(brightness, places - first[:, None, None], order=1)

    def crop_picture(self, pixels: Pixels, camera: Camera) -> Pixels:
        """(SIDE, SIDE, 3)"""
        (x, y), (cos, sin, _) = project(self.centre[None], camera)[0] + 0.5, self.rotation[0]
        region = Region(x, y, _WIDTH * camera.fx / self.centre[2], np.arctan2(sin, cos))
        return (255 * crop(pixels, region, SIDE)).astype(np.uint8)

    def shade_mesh(self, points: Floats, triangles: Indices, albedo: Floats) -> Floats:
        """(SIDE, SIDE): the brightness of a mesh in the camera's space, given its albedo (N,); NaN beside it."""
        brightness = self._lit(vertex_normals(points, triangles)) * albedo
        facing = np.einsum("ti,ti->t", area_vectors(points, triangles), points[triangles[:, 0]]) < 0
        focal = self.centre[2] * SIDE / _WIDTH
        camera = Camera(focal, focal, *self.project(np.array([0, 0, 1.0])))
        return paint(points @ self.rotation.T, triangles[facing], brightness[:, None], camera, (SIDE, SIDE))[..., 0]

    def _lit(self, normals: Floats) -> Floats:
        return 0.2 + 0.8 * np.maximum(normals @ (_LIGHT @ self.rotation), 0) ** 1.5


def follow_head(take: Take) -> list[Closeup]:
    """A view for each sample. While the head is lost, it glides to where the head is found again."""
    poses = poses_of(take, take.posed)
    aims = poses[..., :3] @ _AIM + poses[..., 3]
    path = np.column_stack([np.interp(take.times, take.times[take.posed], axis) for axis in aims.T])
    path = gaussian_filter1d(path, min(_LAG / (take.interval or 1), len(path)), axis=0, mode="nearest")
    x, y, _ = -poses[..., 1].mean(axis=0)
    x, y = (np.sign(x), 0) if abs(x) > abs(y) else (0, np.copysign(1, y))
    rotation = np.array([[y, -x, 0], [x, y, 0], [0, 0, 1]], float)
    return [Closeup(centre, rotation) for centre in path]
