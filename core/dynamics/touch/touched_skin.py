"""A face made ready for touch, and the part of it that a world reaches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ...arrays import Floats, Mask
from ...geometry.surface import Sparse, lengths, nearest_points, scale_rows, selection, smoothstep
from ..bone_motion import BoneMotion
from ..contact import Contacts
from ..tissue import Sheet, Tissue
from .cloud import CLUSTER, Cloud
from .detection import heights_over
from .probes import Probes, place_probes

_PRESSED = Sheet(stretch=0.02, bending=0.009, thickness=0.03, volume=15)
"""Tauter than flesh that is shaken, and nearly incompressible, so that it bulges around a dent and does not fold."""
_DENSITY = 2.5  # over that of shaken flesh, so that the tauter sheet rings about as slowly
_TIE = 3.0  # over the stiffness of the softest anchor
# Metres on a real head.
_THICKEST_CHEEK = (0.02, 0.03)  # Lining further than this from the outer skin ceases to follow it.
_OFF_THE_LIPS = (0.016, 0.008)
_DENT = 0.045  # Skin further than this from a touch stays still.
_AROUND_FLESH = 0.015
_WAY = 0.02  # A collider's way is looked at about this often.
_FLESH = 0.04  # Skin that is less soft does not move in the wind.
_BATCH = 128  # places along that way


@dataclass(frozen=True, eq=False)
class TouchedSkin:
    flesh: Tissue
    depth: Floats
    """(n,), as in a `FleshMap`."""
    contacts: Contacts
    shapes: Floats
    """(K, n, 3): the keys, in the order of the shot's sliders."""
    bones: BoneMotion | None = None
    """Whose shapes are the last of those."""

    @cached_property
    def tissue(self) -> Tissue:
        """The flesh as it answers to touch and wind."""
        return replace(self.flesh, sheet=_PRESSED, density=_DENSITY * self.flesh.density)

    @cached_property
    def stiffness(self) -> Sparse:
        """(3n, 3n): the tissue's, with springs from the lining of the cheeks to the skin outside, to keep it in."""
        skin, outer = self.flesh.skin, np.flatnonzero(np.isfinite(self.depth))
        hidden = np.flatnonzero(np.isinf(self.depth) & (self.flesh.softness > _FLESH))
        if not (len(hidden) and len(outer) and len(self.contacts.lower)):
            return self.tissue.stiffness
        places, count = skin.points / skin.head.metre, len(skin.points)
        across, nearest = nearest_points(places[outer], places[hidden], 1)
        to_lips = nearest_points(places[self.contacts.lower], places[hidden], 1)[0][:, 0]
        springs = (
            _TIE * skin.areas[hidden] * smoothstep(across[:, 0], *_THICKEST_CHEEK) * smoothstep(to_lips, *_OFF_THE_LIPS)
        )
        ties = selection(hidden, count) - selection(outer[nearest[:, 0]], count)
        return Sparse(self.tissue.stiffness + sparse.kron(ties.T @ scale_rows(ties, springs), sparse.eye_array(3)))

    @cached_property
    def probes(self) -> Probes:
        return place_probes(self.tissue, self.depth)

    def reach(self, clouds: Sequence[Cloud], values: Floats, samples: int) -> tuple[Mask, Floats]:
        """The probes (P,) that the clouds come near under sliders (F, K).

        Also, at each of the T samples, the furthest that a part which is near moves in a sample; -1 if none is near.
        """
        skin, probes = self.tissue.skin, self.probes
        metre, tree = skin.head.metre, KDTree(probes.weights @ skin.points)
        some = self.shapes[:, :: 1 + len(skin.points) // 300]
        expression = max(lengths(np.tensordot(part, some, 1)).max(initial=0) for part in _batches(values))
        reached, moves = np.zeros(tree.n, bool), np.full(samples, -1.0)
        for cloud in clouds:
            known = cloud.collider.samples
            for batch in _batches(np.arange(max(len(known) - 1, 1))) if len(cloud.leaders) else ():
                ends = known[np.minimum(np.append(batch, batch[-1] + 1), len(known) - 1)]
                places = np.array(list(map(cloud.leaders_at, ends)))
                strides = lengths(np.diff(places, axis=0))
                shares = np.linspace(0, 1, 2 + min(int(strides.max() / (_WAY * metre)), 8))
                ways = places[:-1, None] + shares[:, None, None] * np.diff(places, axis=0)[:, None]
                cubes = np.clip(np.round((ways - skin.head.centre) / (CLUSTER / 2 * metre)), -127, 127).astype(int)
                _, first, cube_of = np.unique(cubes @ (1, 256, 256**2), return_index=True, return_inverse=True)
                heights, nearest = heights_over(
                    tree, probes.normals, ways.reshape(-1, 3)[first], expression + 1.5 * CLUSTER * metre, skin.head
                )
                close = np.isfinite(heights)
                reached[nearest[close]] = True
                near = close[cube_of].reshape(ways.shape[:3]).any(axis=1)
                furthest = np.where(near, strides / np.maximum(np.diff(ends), 1)[:, None], -1).max(axis=1)
                for start, end, move in zip(ends[:-1], ends[1:], furthest, strict=True):
                    moves[start : end + 1] = np.maximum(moves[start : end + 1], move)
        return reached, moves

    def around(self, probes: Mask) -> Mask:
        """(n,): the nodes that a touch on some probes (P,) moves."""
        return self._within((self.probes.weights @ self.tissue.skin.points)[probes], _DENT)

    def around_flesh(self) -> Mask:
        """(n,): the nodes that wind or clinging lips move."""
        return self._within(self.tissue.skin.points[self.tissue.softness > _FLESH], _AROUND_FLESH)

    def _within(self, places: Floats, metres: float) -> Mask:
        skin = self.tissue.skin
        if not len(places):
            return np.zeros(len(skin.points), bool)
        return np.isfinite(nearest_points(places, skin.points, 1, metres * skin.head.metre)[0][:, 0])


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, range(_BATCH, len(rows), _BATCH))
