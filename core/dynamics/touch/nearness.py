"""When a collider is near a head, and which part of it is, found from few looks at it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Indices, Mask
from ...geometry.surface import lengths
from ...skin.skin import Skin

_MARGIN = 0.04  # metres on a real head, for an open jaw and for skin that is pulled
_FASTEST_DETOUR = 15.0  # metres a second at which a collider may leave the straight way between two looks


class Reach(NamedTuple):
    """A ball around all the skin that can move, in the space and units of the face's mesh."""

    centre: Floats
    radius: float
    metre: float

    @classmethod
    def of(cls, skin: Skin) -> "Reach":
        points = skin.points[skin.freedom > 0]
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        return cls(centre, float(lengths(points - centre).max()) + _MARGIN * skin.head.metre, skin.head.metre)

    def own_centres(self, placements: Floats) -> Floats:
        """(S, 3): the centre in the spaces that `placements` (S, 3 or 4, 4) lead from."""
        inverses = np.linalg.pinv(placements[:, :3, :3])
        return np.asarray(np.einsum("sij,sj->si", inverses, self.centre - placements[:, :3, 3]))

    def to_boxes(self, boxes: Floats, placements: Floats) -> Floats:
        """(S, 3): from the centre to the nearest point of placed boxes, given by their low and high corners."""
        nearest = np.clip(self.own_centres(placements), boxes[..., 0, :], boxes[..., 1, :])
        return np.asarray(np.einsum("sij,sj->si", placements[:, :3, :3], nearest) + placements[:, :3, 3] - self.centre)

    def sides(self, points: Floats) -> Indices:
        """(V,): for points (V, 3), a bit for each side of the cube around the ball that they lie beyond."""
        return _sides(points, self.centre - self.radius, self.centre + self.radius)

    def may_meet(self, points: Floats, triangles: Indices, placements: Floats) -> bool:
        """Whether any triangle of a rigid surface may come into the ball. The walls of a room do not."""
        centres = self.own_centres(placements)
        radii = self.radius * lengths(np.linalg.pinv(placements[:, :3, :3]))
        sides = _sides(points, (centres - radii).min(axis=0), (centres + radii).max(axis=0))
        return bool(crossing(sides, triangles).any())


def crossing(sides: Indices, triangles: Indices) -> Mask:
    """(t,): the triangles that are not wholly beyond one side of a box, by `Reach.sides`."""
    return np.asarray(sides[triangles[:, 0]] & sides[triangles[:, 1]] & sides[triangles[:, 2]] == 0)


def _sides(points: Floats, low: Floats, high: Floats) -> Indices:
    return np.asarray(np.hstack([points < low, points > high]) @ (1 << np.arange(6, dtype=np.uint8)))


def near_samples(offsets: Callable[[Indices], Floats], reach: Reach, last: int, every: int, step: float) -> Mask:
    """(last + 1,): the samples, `step` seconds apart, at which something may be within reach.

    `offsets` gives, for S samples, the way (S, P, 3) from the centre to each of its P parts. It is asked at every so
    many samples, and between two of those only if a part could have come within reach and left again.
    """
    near = np.zeros(last + 1, bool)
    looks = np.append(np.arange(0, max(last, 1), every), last)
    seen = offsets(looks)
    starts, ends, first, second = looks[:-1], looks[1:], seen[:-1], seen[1:]
    while True:
        before, after = lengths(first) - reach.radius, lengths(second) - reach.radius
        spare = (before + after - lengths(second - first)).min(axis=1)  # the shortest detour that comes within reach
        met = (np.minimum(before, after).min(axis=1) < 0) | ((spare < 0) & (ends - starts <= 1))
        for start, end in zip(starts[met].tolist(), ends[met].tolist(), strict=True):
            near[start : end + 1] = True
        halved = ~met & (ends - starts > 1) & (spare < _FASTEST_DETOUR * reach.metre * step * (ends - starts))
        if not halved.any():
            return near
        middles = (starts + ends)[halved] // 2
        seen = offsets(middles)
        starts, ends = np.append(starts[halved], middles), np.append(middles, ends[halved])
        first, second = np.concatenate([first[halved], seen]), np.concatenate([seen, second[halved]])


def stretches(chosen: Mask, gap: int = 0) -> list[tuple[int, int]]:
    """The first and last index of each run of chosen samples. Runs with at most `gap` between them are one."""
    indices = np.flatnonzero(chosen)
    runs = np.split(indices, np.flatnonzero(np.diff(indices) > gap + 1) + 1)
    return [(int(run[0]), int(run[-1])) for run in runs if len(run)]
