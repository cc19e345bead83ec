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
_OUTSIDE = 0.8  # head widths from the centre
_SHARP = (0.88, 0.96)  # the length of the mean of a probe's normals, on a sharp tip and on a blunt one
_FOCUS = 0.0015  # The normal of a point that is this far beside a probe counts a quarter.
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
        self._met = np.zeros(len(clouds), bool)
        self.buried = np.zeros(len(clouds), bool)
        """The clouds that began deep in the head, or have sunk into it. They touch nothing until they are out again."""

    def planes(self, places: Floats, sample: float, before: float) -> Planes | None:
        """For the probes at `places` (P, 3), in the step from one place among the shot's samples to another."""
        tree = KDTree(places, 32, balanced_tree=False, compact_nodes=False)
        if not (
            parts := [
                part for index in range(len(self._clouds)) if (part := self._pressing(index, tree, sample, before))
            ]
        ):
            return None
        joined = list(map(np.concatenate, zip(*parts, strict=True)))
        order = np.argsort(joined[0], kind="stable")
        nearest, owners, points, facings, moves = (part.take(order, axis=0) for part in joined)
        # A probe's plane has the normal of the points that face it most squarely, and touches the foremost.
        starts = np.flatnonzero(np.diff(nearest, prepend=-1))
        probes, counts = nearest[starts], np.diff(starts, append=len(points))
        arms = (points - places.take(nearest, axis=0)) / (_FOCUS * self._head.metre)
        aside = np.einsum("qi,qi->q", arms, arms) - np.einsum("qi,qi->q", arms, facings) ** 2
        normals = unit(np.add.reduceat(facings / (1 + aside[:, None]) ** 2, starts))
        sharp = smoothstep(lengths(np.add.reduceat(facings, starts)) / counts, *_SHARP)[:, None]
        normals = unit((1 - sharp) * normals - sharp * self._normals[probes])  # A sharp tip presses straight in.
        levels = np.maximum.reduceat(np.einsum("qi,qi->q", points, normals.repeat(counts, axis=0)), starts)
        return Planes(probes, normals, levels, np.add.reduceat(moves, starts) / counts[:, None], owners[starts])

    def _pressing(self, index: int, tree: KDTree, sample: float, before: float) -> tuple[np.ndarray, ...] | None:
        """Of a cloud's points that face the skin and are at or under it: the nearest probes, `index`, and a `Patch`."""
        cloud, head = self._clouds[index], self._head
        if not cloud.is_present(sample):
            self.buried[index] = False
            return None
        first, self._met[index] = not self._met[index], True
        then, now = cloud.leaders_at(before), cloud.leaders_at(sample)
        self.buried[index] &= lengths(now - head.centre).min() < _OUTSIDE * head.width
        if not (patches := list(self._near_patches(cloud, tree, now, then, sample, before))):
            return None
        patch = Patch(*map(np.concatenate, zip(*patches, strict=True)))
        heights, nearest = heights_over(tree, self._normals, patch.points, _ABOVE * head.metre, head)
        depth = -heights.min(initial=np.inf) / head.metre
        if np.isfinite(depth):
            self.buried[index] = depth > (_OUT if self.buried[index] else _RESTING if first else _SUNK)
        chosen = np.isfinite(heights) & (np.einsum("qi,qi->q", patch.normals, self._normals[nearest]) < _FACING)
        if self.buried[index] or not chosen.any():
            return None
        return nearest[chosen], np.full(chosen.sum(), index), *(part.compress(chosen, axis=0) for part in patch)

    def _near_patches(
        self, cloud: Cloud, tree: KDTree, now: Floats, then: Floats, sample: float, before: float
    ) -> Iterator[Patch]:
        """The points that may touch, given the leaders' places: now, and where a fast cloud has been in this step."""
        metre = self._head.metre
        count = min(int(lengths(now - then).max() / (_SWEEP * metre)) + 1, _MOST_SWEPT)
        for back in np.arange(count) / count:
            leaders = now + back * (then - now)
            heights, nearest = heights_over(tree, self._normals, leaders, (_ABOVE + CLUSTER) * metre, self._head)
            if not len(chosen := np.flatnonzero(np.isfinite(heights)[cloud.clusters])):
                continue
            # The tangent plane under a leader rules out most of its cluster, without a search for each point.
            clusters = cloud.clusters[chosen]
            arms = cloud.places(chosen, sample) + (leaders - now - tree.data[nearest]).take(clusters, axis=0)
            over = np.einsum("qi,qi->q", arms, self._normals[nearest].take(clusters, axis=0))
            patch = cloud.patch(chosen[over < _ABOVE * metre], sample, before)
            yield patch._replace(points=patch.points - back * patch.moves)
