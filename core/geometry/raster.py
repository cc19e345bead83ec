"""Images of a triangle mesh, and what of a head can be seen."""

import numpy as np

from ..arrays import Floats, Indices, Mask
from .camera import Camera

_VIEWS = 60
_LOWEST_VIEW = -0.6  # the sine of its elevation
_SEEN_FROM = 0.1  # the share of the views that must see a vertex
_DISTANCE, _PIXEL, _SIDE = 2.0, 0.001, 400  # metres, metres on the head, pixels
_SLACK = 0.0015  # metres that a seen vertex may lie behind its pixel
_BLOCK = 16384  # pixels that are tested together, which fit in the processor's cache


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
    in_front = points[:, 2] > 0
    triangles = triangles if in_front.all() else triangles[in_front[triangles].all(axis=1)]
    with np.errstate(divide="ignore", invalid="ignore"):  # of points that are left out
        xs, ys = (axis.take(triangles.T) for axis in project(points, camera).T)
    (left, right), (top, bottom) = _covered(xs, shape[1]), _covered(ys, shape[0])

    drawn = np.arange(shape[0] * shape[1]) if pixels is None else np.unique(pixels)
    before = np.repeat(np.arange(len(drawn) + 1), np.diff(drawn, prepend=-1, append=shape[0] * shape[1]))
    # One entry for each row of each triangle's bounding box, and then for each pixel to be drawn in that row.
    owner, row = _ranges(top, np.where(left < right, bottom, top))
    line, place = _ranges(before[row * shape[1] + left[owner]], before[row * shape[1] + right[owner]])
    parts = np.array_split(np.array([line, drawn[place]]), len(line) // _BLOCK + 1, axis=1)
    fragments = [_inside(xs, ys, owner[line], row[line], pixel, shape[1]) for line, pixel in parts]
    owner, pixel, areas = (np.concatenate(each, axis=-1) for each in zip(*fragments, strict=True))
    vertices = triangles.take(owner, axis=0).T
    barycentric = areas / points[:, 2].take(vertices)
    z = areas.sum(axis=0) / barycentric.sum(axis=0)

    depth = np.full(shape[0] * shape[1], np.inf)
    np.minimum.at(depth, pixel, z)
    return depth, pixel, z, vertices, barycentric


def _covered(corners: Floats, size: int) -> Indices:
    """(2, T): along one axis, the first pixel between each triangle's corners (3, T), and the one after the last."""
    return np.array([np.ceil(corners.min(axis=0)), np.floor(corners.max(axis=0) + 1)]).clip(0, size).astype(int)


def _inside(
    xs: Floats, ys: Floats, owner: Indices, row: Indices, pixel: Indices, width: int
) -> tuple[Indices, Indices, Floats]:
    """Of pairs of a triangle and a pixel, those in which the pixel is inside, with the areas (3, F) that it spans."""
    x, y = xs.take(owner, 1), ys.take(owner, 1)
    x -= (pixel - row * width).astype(float)
    y -= row.astype(float)
    areas = np.array([x[j] * y[k] - x[k] * y[j] for j, k in ((1, 2), (2, 0), (0, 1))])
    total = areas.sum(axis=0)
    inside = np.flatnonzero((areas * total >= 0).all(axis=0) & (total != 0))
    return owner[inside], pixel[inside], areas.take(inside, 1)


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
