"""Which way a face looks and how large its head is, in the world, from a few landmarks. It needs no SciPy."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask
from .rotations import normalised

REAL_WIDTH = 0.175
"""Metres across an adult's head, ears included."""

_MOVED = 0.1  # A key moves a vertex by more than this share of its largest offset.
_SLAB = 0.8  # The top of a head is this many widths deep before neck and shoulders begin.
_MOST_HEADS = 14  # No figure is taller than this many slabs; anything smaller at the top is a tuft or a horn.
_WIDTH_OVER_LIDS = (1.0, 2.2)  # A head's width, over the span of both eyes' lids.
_TWO_EYES = 2.5  # The lids of both eyes spread this many times further across than any other way; one eye's do not.
_ASKEW = np.cos(np.radians(5))  # Eyes this near to an axis of the mesh lie along it.
_WIDE = 1.5  # Lids that span this many times their height are those of both eyes.
_ALONG = 0.7  # The cosine above which an axis lies more along a direction than across it.
_LEVEL = 0.1  # The cosine below which two directions are square to each other.
_SLICE = np.array([1.5, 0.25, 1.5])  # Head widths across, up and forward: the skin at the level of the features.
_SLOPE = np.cos(np.radians(32))  # An upright face slopes less than this from mouth to eyes.
_LEAN = np.cos(np.radians(60))  # The neck of an upright head leans less than this.
_MIDLINE, _MASK = 0.12, 0.5  # Head widths. Within the first of the middle, a mask is less deep than the second.
_NAPE = 0.9  # A head turns about a place this many widths below its crown.
_FLAT = 0.02  # Landmarks nearer than this many head widths to the middle of the head tell no front from back.


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Places (n, 3) in the world. All but the skin may be empty."""

    skin: Floats
    lids: Floats
    mouth: Floats
    eyes: Floats
    """The pivots of both eyes, in either order."""
    spine: Floats
    """The pivots of the head's parent and of the head."""


@dataclass(frozen=True, eq=False)
class Orientation:
    axes: Floats
    """(3, 3): its columns are the character's left, up and forward in the world."""
    metre: float
    """The world units that stand for a metre of a real head."""
    nape: Floats
    """(3,): about where such a head turns on its neck."""


def moved(offsets: Floats) -> Mask:
    """(N,): the vertices that a key's offsets (N, 3) move appreciably."""
    squares = np.einsum("ij,ij->i", offsets, offsets)
    return np.asarray(squares > _MOVED**2 * squares.max(initial=0))


def top_slab(points: Floats, up: Floats, side: int) -> Floats:
    """The points from the top down to where the slab is first nearly as deep as it is wide."""
    points = points[np.argsort(-points @ up, kind="stable")]
    depth = (points[0] - points) @ up
    width = np.maximum.accumulate(points[:, side]) - np.minimum.accumulate(points[:, side])
    deep = np.flatnonzero(depth > np.maximum(_SLAB * width, depth[-1] / _MOST_HEADS))
    return points[depth <= depth[deep[0]]] if len(deep) else points


def transform_points(points: Floats, matrix: Floats) -> Floats:
    """Points (..., 3) under an affine matrix (3, 4) or (4, 4)."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def nearest_rotation(matrix: Floats) -> Floats:
    """(3, 3): the matrix without its scale and shear. One that mirrors still does."""
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)


def orient(marks: Landmarks, frame: Floats, up: Floats | None = None, forward: Floats | None = None) -> Orientation:
    """Measure a face whose mesh has the axes `frame` (3, 3), in columns. A given `up` or `forward` (3,) holds.

    Heads are modelled square to their mesh's axes, so a measured direction that is close to one becomes it.
    """
    own = np.vstack([frame.T, -frame.T])
    across = _across(marks, own)
    if up is None:
        up = _up(marks, own, across if forward is None else forward)
    if forward is None:
        forward = _forward(marks, own, up, across)
    left = normalised(np.cross(up, forward))
    axes = np.column_stack([left, up, np.cross(left, up)])
    width, crown = _size(marks, axes)
    return Orientation(axes, width / REAL_WIDTH, crown - _NAPE * width * up)


def _across(marks: Landmarks, own: Floats) -> Floats | None:
    """The line through both eyes, either way."""
    if len(marks.eyes) == 2 and np.ptp(marks.eyes, axis=0).any():
        line = normalised(marks.eyes[1] - marks.eyes[0])
    elif len(marks.lids) > 2:
        spreads, ways = np.linalg.eigh(np.cov(marks.lids.T))
        if spreads[2] <= _TWO_EYES**2 * spreads[1]:
            return None
        line = ways[:, 2]
    else:
        return None
    return axis if (axis := _nearest(own, line)) @ line > _ASKEW else line


def _up(marks: Landmarks, own: Floats, level: Floats | None) -> Floats:
    """Square to the direction `level`, if there is one."""
    eyes = marks.lids if len(marks.lids) else marks.eyes
    sky = np.array([0.0, 0.0, 1.0])
    rises = [eyes.mean(axis=0) - marks.mouth.mean(axis=0)] if len(eyes) and len(marks.mouth) else []
    standing = _nearest(own, sky)
    necks = (neck for neck in np.diff(marks.spine, axis=0) if neck @ standing < _LEAN * np.linalg.norm(neck))
    rises += [*necks, standing, *own]
    rise = next(normalised(way) for way in (_square_to(way, level) for way in rises) if way.any())
    if level is None:
        return _nearest(own, rise)
    upright = (axis for axis in (_nearest(own, rise), sky) if axis @ rise > _SLOPE and abs(axis @ level) < _LEVEL)
    return normalised(_square_to(next(upright, rise), level))


def _forward(marks: Landmarks, own: Floats, up: Floats, across: Floats | None) -> Floats:
    """From the middle of the head to its features; without any, as Blender or else glTF has a model face."""
    usual = -own[1] if abs(own[1] @ up) < _ALONG else own[2]
    features = [places.mean(axis=0) for places in (marks.lids, marks.mouth, marks.eyes) if len(places)]
    ahead = usual
    if features:
        centre = np.mean(features, axis=0)
        side = normalised(np.cross(up, usual)) if across is None else across
        axes = np.column_stack([side, up, np.cross(side, up)])
        width, skin = _size(marks, axes)[0], (marks.skin - centre) @ axes
        around = skin[(np.abs(skin) < width * _SLICE).all(axis=1)]
        if len(around):
            offset = -axes @ ((around.min(axis=0) + around.max(axis=0)) / 2 * [across is None, 0, 1])
            ahead = offset if np.linalg.norm(offset) > _FLAT * width else usual
            midline = around[np.abs(around[:, 0]) < _MIDLINE * width, 2]
            if len(features) == 1 and len(marks.eyes) and len(midline) and np.ptp(midline) < _MASK * width:
                ahead = axes[:, 2] * midline.mean()  # The eyes' pivots may lie behind a mask's middle.
    if across is None:
        return _nearest(own[np.abs(own @ up) < _ALONG], ahead)
    forward = np.cross(across, up)
    return forward if forward @ ahead >= 0 else -forward


def _size(marks: Landmarks, axes: Floats) -> tuple[float, Floats]:
    """The head's width, and its crown (3,)."""
    skin = marks.skin @ axes
    top = top_slab(skin, np.eye(3)[1], 0)
    (x, _, z), width = (top.min(axis=0) + top.max(axis=0)) / 2, np.ptp(top[:, 0]) or np.ptp(skin, axis=0).max()
    if len(marks.lids) and (span := np.ptp(marks.lids @ axes, axis=0))[0] > _WIDE * span[1]:
        width = np.clip(width, *np.multiply(_WIDTH_OVER_LIDS, span[0]))
    return float(width), axes @ np.array([x, top[0, 1], z])


def _square_to(way: Floats, other: Floats | None) -> Floats:
    """What is left of a direction without its part along a unit vector; zero if that is next to nothing."""
    rest = way if other is None else way - other * (way @ other)
    return np.asarray(rest * (np.linalg.norm(rest) > 1e-3 * np.linalg.norm(way)))


def _nearest(axes: Floats, way: Floats) -> Floats:
    return np.asarray(axes[np.argmax(axes @ way)])
