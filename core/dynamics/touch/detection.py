"""Which probes a collider's points press on, and the plane that each must keep behind."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...arrays import Floats, Indices, Mask
from ...geometry.surface import lengths, unit
from .cloud import CLUSTER, Cloud, Patch
from .probes import SPACING

# Metres on a real head.
DEEPEST = 0.055
"""Points further under the skin than this are lost in the head."""
_ABOVE = 0.005  # Points further over the skin are not about to touch it.
_SWEEP = 0.01  # A collider that moves further in a step is also tried at places along its way.
_MOST_SWEPT = 6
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


def is_near(tree: KDTree, normals: Floats, points: Floats, above: float, metre: float) -> tuple[Mask, Indices]:
    """Whether each point is under the probes of `tree` or less than `above` over them; and its nearest probe."""
    distances, nearest = tree.query(points, eps=0.2, distance_upper_bound=max(DEEPEST * metre, above))
    nearest = np.minimum(nearest, tree.n - 1)
    heights = np.einsum("qi,qi->q", points - tree.data[nearest], normals[nearest])
    # Beside the edge of a mask, a point may be behind the nearest probe without being under the skin.
    return (distances < above) | (np.isfinite(distances) & (heights < -0.7 * distances)), nearest


def find_planes(
    clouds: Sequence[Cloud], places: Floats, normals: Floats, sample: float, before: float, metre: float
) -> Planes | None:
    """For probes at `places` (P, 3) that face along `normals` (P, 3), in the step from `before` to `sample`."""
    tree, patches, owners = KDTree(places, balanced_tree=False, compact_nodes=False), [], []
    for index, cloud in enumerate(clouds):
        for patch in _near_patches(cloud, tree, normals, sample, before, metre):
            patches.append(patch)
            owners.append(np.full(len(patch.points), index))
    if not patches:
        return None
    points, facings, moves = (np.concatenate(part) for part in zip(*patches, strict=True))
    near, nearest = is_near(tree, normals, points, np.hypot(_ABOVE, SPACING / 2) * metre, metre)
    near &= np.einsum("qi,qi->q", facings, normals[nearest]) < _FACING
    if not near.any():
        return None
    order = np.flatnonzero(near)[np.argsort(nearest[near], kind="stable")]
    probes, starts, counts = np.unique(nearest[order], return_index=True, return_counts=True)
    # The plane has the mean normal of a probe's points, and touches the foremost. So a point counts as a blunt tip.
    mean = unit(np.add.reduceat(facings[order], starts))
    levels = np.maximum.reduceat(np.einsum("qi,qi->q", points[order], mean.repeat(counts, axis=0)), starts)
    moved = np.add.reduceat(moves[order], starts) / counts[:, None]
    return Planes(probes, mean, levels, moved, np.concatenate(owners)[order[starts]])


def _near_patches(
    cloud: Cloud, tree: KDTree, normals: Floats, sample: float, before: float, metre: float
) -> list[Patch]:
    """The cloud's points that may touch: now, and where a fast collider has been since the last step."""
    if not cloud.is_present(sample):
        return []
    now, then = cloud.places(cloud.leaders, sample), cloud.places(cloud.leaders, before)
    count = int(np.clip(np.ceil(lengths(now - then).max() / (_SWEEP * metre)), 1, _MOST_SWEPT))
    patches = []
    for back in np.arange(count) / count:
        near = is_near(tree, normals, now + back * (then - now), (_ABOVE + 1.2 * CLUSTER) * metre, metre)[0]
        if near.any():
            patch = cloud.patch(np.flatnonzero(near[cloud.clusters]), sample, before)
            patches.append(patch._replace(points=patch.points - back * patch.moves))
    return patches
