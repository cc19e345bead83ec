"""Images of a triangle mesh, and what of a head can be seen."""

import numpy as np

from ..arrays import Floats, Indices, Mask
from .camera import Camera

_VIEWS = 60
_LOWEST_VIEW = -0.6  # the sine of its elevation
_SEEN_FROM = 0.1  # the share of the views that must see a vertex
_DISTANCE, _PIXEL, _SIDE = 2.0, 0.001, 400  # metres, metres on the head, pixels
_SLACK = 0.0015  # metres that a seen vertex may lie behind its pixel


def project(points: Floats, camera: Camera) -> Floats:
    """(N, 2): the column and row of points (N, 3) in the camera's space."""
    return points[:, :2] / points[:, 2:] * (camera.fx, camera.fy) + (camera.cx, camera.cy)


def rasterise(
    points: Floats, triangles: Indices, camera: Camera, shape: tuple[int, int], pixels: Indices | None = None
) -> Floats:
    """(rows, columns): z of the nearest surface, or infinity. Triangles that reach behind the camera are left out.

    Given `pixels`, as flat indices, only those are drawn.
    """
    return _draw(points, triangles, camera, shape, pixels)[0].reshape(shape)


def paint(points: Floats, triangles: Indices, values: Floats, camera: Camera, shape: tuple[int, int]) -> Floats:
    """(rows, columns, C): the vertices' values (N, C), interpolated over the nearest surface; NaN beside it."""
    depth, pixel, z, corners, barycentric = _draw(points, triangles, camera, shape, None)
    front = z == depth[pixel]
    barycentric = barycentric[:, front] / barycentric[:, front].sum(axis=0)
    image = np.full((len(depth), values.shape[1]), np.nan)
    image[pixel[front]] = np.einsum("kf,kfc->fc", barycentric, values[corners[:, front]])
    return image.reshape(*shape, -1)


def _draw(
    points: Floats, triangles: Indices, camera: Camera, shape: tuple[int, int], pixels: Indices | None
) -> tuple[Floats, Indices, Floats, Indices, Floats]:
    """The flat depth image; and each of F fragments' pixel, z, corners (3, F) and unscaled barycentric weights."""
    triangles = triangles[(points[:, 2] > 0)[triangles].all(axis=1)]
    corners = project(points[triangles.T.ravel()], camera).reshape(3, -1, 2)
    left, top = np.ceil(corners.min(axis=0)).clip(0, shape[::-1]).astype(int).T
    right, bottom = np.floor(corners.max(axis=0) + 1).clip(0, shape[::-1]).astype(int).T

    drawn = np.full(shape[0] * shape[1], pixels is None)
    drawn[pixels if pixels is not None else []] = True
    before = np.r_[0, drawn.cumsum()]
    # One entry for each row of each triangle's bounding box, and then for each pixel to be drawn in that row.
    owner, row = _ranges(top, bottom)
    line, place = _ranges(before[row * shape[1] + left[owner]], before[row * shape[1] + right[owner]])
    owner, row, pixel = owner[line], row[line], np.flatnonzero(drawn)[place]
    column = pixel - row * shape[1]
    x, y = corners[..., 0].take(owner, 1) - column, corners[..., 1].take(owner, 1) - row
    areas = x[[1, 2, 0]] * y[[2, 0, 1]] - x[[2, 0, 1]] * y[[1, 2, 0]]
    total = areas.sum(axis=0)
    inside = (areas * total >= 0).all(axis=0) & (total != 0)
    pixel, vertices = pixel[inside], triangles[owner[inside]].T
    barycentric = areas[:, inside] / points[vertices, 2]
    z = total[inside] / barycentric.sum(axis=0)

    depth = np.full(shape[0] * shape[1], np.inf)
    np.minimum.at(depth, pixel, z)
    return depth, pixel, z, vertices, barycentric


def _ranges(starts: Indices, stops: Indices) -> tuple[Indices, Indices]:
    """For every number in any of these ranges: which range, and the number."""
    counts = stops - starts
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) + (stops - counts.cumsum())[which]


def outer_vertices(points: Floats, triangles: Indices) -> Mask:
    """(N,): the vertices of a head, in the head's space, that cameras all around it see."""
    focal, middle = _DISTANCE / _PIXEL, _SIDE / 2
    camera = Camera(focal, focal, middle, middle)
    heights = np.linspace(_LOWEST_VIEW, 0.95, _VIEWS // 2)
    azimuths = np.arange(len(heights)) * np.pi * (3 - np.sqrt(5))  # golden-angle steps leave no gaps
    views = np.zeros(len(points))
    for height, azimuth in zip(np.tile(heights, 2), np.concatenate([azimuths, -azimuths]), strict=True):
        right = np.array([np.cos(azimuth), 0, -np.sin(azimuth)])
        forward = -np.sqrt(1 - height**2) * np.cross(right, (0, 1, 0)) - (0, height, 0)
        seen = points @ np.column_stack([right, np.cross(forward, right), forward]) + (0, 0, _DISTANCE)
        column, row = project(seen, camera).round().clip(0, _SIDE - 1).astype(int).T
        depth = rasterise(seen, triangles, camera, (_SIDE, _SIDE), row * _SIDE + column)
        views += seen[:, 2] < depth[row, column] + _SLACK
    return views >= _SEEN_FROM * _VIEWS
