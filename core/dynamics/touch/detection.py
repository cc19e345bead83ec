"""Which probes a collider's points press on, and the plane that each must keep behind."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...arrays import Floats, Indices
from ...geometry.surface import lengths, smoothstep, unit
from ...skin.head import Head
from .cloud import CLUSTER, Cloud, Patch

# Metres on a real head.
DEEPEST = 0.055
"""Points further under the skin than this are lost in the head."""
_RESTING, _SUNK, _OUT = 0.022, 0.045, -0.001
"""A cloud is buried if it starts this deep, or comes to be this deep, and until it is no deeper than this."""
_ABOVE = 0.0055  # Points further over the skin are not about to touch it.
_SWEEP = 0.01  # A collider that moves further in a step is also tried at places along its way.
_MOST_SWEPT = 6
_STILL, _OLDEST = 0.0007, 3  # Until something moves this far, the last planes coast, for at most so many steps.
_OUTSIDE = 0.8  # head widths from the centre
_SHARP = (0.88, 0.96)  # the length of the mean of a probe's normals, on a sharp tip and on a blunt one
_FACING = -0.05  # the greatest cosine between a point's normal and the skin's


class Planes(NamedTuple):
    """One for each of C probes that a collider is at or under."""

    probes: Indices
    normals: Floats
    """(C, 3): out of the collider."""
    levels: Floats
    """(C,): a probe at x is clear if normal . x is at least this."""
    moves: Floats
    """(C, 3): how far the collider has moved there since the last step."""
    clouds: Indices
    """(C,): which it is."""


def heights_over(tree: KDTree, normals: Floats, points: Floats, above: float, head: Head) -> tuple[Floats, Indices]:
    """Each point's height over the probes of `tree`, or infinity if that exceeds `above`; and its nearest probe."""
    distances, nearest = tree.query(points, eps=0.2, distance_upper_bound=max(DEEPEST * head.metre, above))
    nearest = np.minimum(nearest, tree.n - 1)
    heights = np.einsum("qi,qi->q", points - tree.data[nearest], normals[nearest])
    # Beside the edge of a mask, a point may be behind the nearest probe without being under the skin.
    # So may one in the air behind a collar or an ear, but it is further from the centre.
    inward = lengths(points - head.centre) < lengths(tree.data[nearest] - head.centre) + _ABOVE * head.metre
    near = (distances < above) | (np.isfinite(distances) & (heights < -0.7 * distances) & inward)
    return np.where(near, heights, np.inf), nearest


class Detector:
    """Follows clouds from step to step, over probes that face along `normals` (P, 3)."""

    def __init__(self, clouds: Sequence[Cloud], normals: Floats, head: Head) -> None:
        self._clouds, self._normals, self._head = clouds, normals, head
        self._state: Floats = np.empty((0, 3))
        self._age = 0
        self._planes: Planes | None = None
        self._met = np.zeros(len(clouds), bool)
        self.buried = np.zeros(len(clouds), bool)
        """The clouds that began deep in the head, or have sunk into it. They touch nothing until they are out again."""

    def planes(self, places: Floats, sample: float, before: float) -> Planes | None:
        """For the probes at `places` (P, 3), in the step from one place among the shot's samples to another."""
        leaders = [cloud.places(cloud.leaders, sample) for cloud in self._clouds if cloud.is_present(sample)]
        state = np.concatenate([places, *leaders])
        self._age += 1
        hardly_moved = (
            state.shape == self._state.shape and np.abs(state - self._state).max() < _STILL * self._head.metre
        )
        if not hardly_moved or self._age > _OLDEST:
            self._state, self._age, self._planes = state, 0, self._find_planes(places, sample, before)
        elif planes := self._planes:
            self._planes = planes._replace(levels=planes.levels + np.einsum("ci,ci->c", planes.normals, planes.moves))
        return self._planes

    def _find_planes(self, places: Floats, sample: float, before: float) -> Planes | None:
        tree = KDTree(places, balanced_tree=False, compact_nodes=False)
        found = [self._pressing(index, tree, sample, before) for index in range(len(self._clouds))]
        if not (parts := [part for part in found if part and len(part[0])]):
            return None
        nearest, owners, points, facings, moves = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(nearest, kind="stable")
        probes, starts, counts = np.unique(nearest[order], return_index=True, return_counts=True)
        # The plane has the mean normal of a probe's points, and touches the foremost. A sharp tip presses straight in.
        mean: Floats = np.add.reduceat(facings[order], starts) / counts[:, None]
        sharp = smoothstep(lengths(mean), *_SHARP)[:, None]
        mean = unit((1 - sharp) * unit(mean) - sharp * self._normals[probes])
        levels = np.maximum.reduceat(np.einsum("qi,qi->q", points[order], mean.repeat(counts, axis=0)), starts)
        return Planes(
            probes, mean, levels, np.add.reduceat(moves[order], starts) / counts[:, None], owners[order[starts]]
        )

    def _pressing(self, index: int, tree: KDTree, sample: float, before: float) -> tuple[np.ndarray, ...] | None:
        """Of a cloud's points that face the skin and are at or under it: the nearest probes, `index`, and a `Patch`."""
        cloud, head = self._clouds[index], self._head
        if not cloud.is_present(sample):
            self.buried[index] = False
            return None
        first, self._met[index] = not self._met[index], True
        now, then = cloud.places(cloud.leaders, sample), cloud.places(cloud.leaders, before)
        self.buried[index] &= lengths(now - head.centre).min() < _OUTSIDE * head.width
        if not (patches := list(self._near_patches(cloud, tree, now, then, sample, before))):
            return None
        patch = Patch(*map(np.concatenate, zip(*patches, strict=True)))
        heights, nearest = heights_over(tree, self._normals, patch.points, _ABOVE * head.metre, head)
        depth = -heights.min() / head.metre
        if np.isfinite(depth):
            self.buried[index] = depth > (_OUT if self.buried[index] else _RESTING if first else _SUNK)
        chosen = np.isfinite(heights) & (np.einsum("qi,qi->q", patch.normals, self._normals[nearest]) < _FACING)
        chosen &= not self.buried[index]
        return nearest[chosen], np.full(chosen.sum(), index), *(part[chosen] for part in patch)

    def _near_patches(
        self, cloud: Cloud, tree: KDTree, now: Floats, then: Floats, sample: float, before: float
    ) -> Iterator[Patch]:
        """The points that may touch, given the leaders' places: now, and where a fast cloud has been in this step."""
        metre = self._head.metre
        count = int(np.clip(np.ceil(lengths(now - then).max() / (_SWEEP * metre)), 1, _MOST_SWEPT))
        for back in np.arange(count) / count:
            leaders = now + back * (then - now)
            near = np.isfinite(heights_over(tree, self._normals, leaders, (_ABOVE + CLUSTER) * metre, self._head)[0])
            if near.any():
                patch = cloud.patch(np.flatnonzero(near[cloud.clusters]), sample, before)
                yield patch._replace(points=patch.points - back * patch.moves)
