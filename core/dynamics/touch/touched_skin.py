"""A face made ready for touch, and the part of it that a world reaches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ...arrays import Floats, Mask
from ...geometry.surface import lengths, nearest_points, smoothstep
from ..contact import Contacts
from ..tissue import Sheet, Tissue
from .cloud import CLUSTER, Cloud
from .detection import is_near
from .probes import Probes, place_probes

_PRESSED = Sheet(stretch=0.02, bending=0.009, thickness=0.03, volume=15)
"""Tauter than flesh that is shaken, and nearly incompressible, so that it bulges around a dent and does not fold."""
_DENSITY = 2.5  # over that of shaken flesh, so that the tauter sheet rings about as slowly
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

    @cached_property
    def tissue(self) -> Tissue:
        """The flesh as it answers to touch and wind."""
        return replace(self.flesh, sheet=_PRESSED, density=_DENSITY * self.flesh.density)

    @cached_property
    def probes(self) -> Probes:
        return place_probes(self.tissue, self.depth)

    def reach(self, clouds: Sequence[Cloud], values: Floats, samples: int) -> tuple[Mask, Mask]:
        """The probes (P,) that the clouds come near under sliders (F, K), and the samples (T,) at which any does."""
        skin, probes = self.tissue.skin, self.probes
        metre, tree = skin.head.metre, KDTree(probes.weights @ skin.points)
        some = self.shapes[:, :: 1 + len(skin.points) // 300]
        expression = max(lengths(np.tensordot(part, some, 1)).max(initial=0) for part in _batches(values))
        reached, near = np.zeros(tree.n, bool), np.zeros(samples, bool)
        for cloud in clouds:
            known = cloud.collider.samples
            for batch in _batches(np.arange(max(len(known) - 1, 1))) if len(cloud.leaders) else ():
                ends = known[np.minimum(np.append(batch, batch[-1] + 1), len(known) - 1)]
                places = np.array([cloud.places(cloud.leaders, sample) for sample in ends])
                shares = np.linspace(0, 1, 2 + min(int(lengths(np.diff(places, axis=0)).max() / (_WAY * metre)), 8))
                ways = places[:-1, None] + shares[:, None, None] * np.diff(places, axis=0)[:, None]
                cubes = np.clip(np.round((ways - skin.head.centre) / (CLUSTER / 2 * metre)), -127, 127).astype(int)
                _, first, cube_of = np.unique(cubes @ (1, 256, 256**2), return_index=True, return_inverse=True)
                close, nearest = is_near(
                    tree, probes.normals, ways.reshape(-1, 3)[first], expression + 1.5 * CLUSTER * metre, metre
                )
                reached[nearest[close]] = True
                for step in np.flatnonzero(close[cube_of].reshape(len(batch), -1).any(axis=1)):
                    near[ends[step] : ends[step + 1] + 1] = True
        return reached, near

    def around(self, probes: Mask) -> Mask:
        """(n,): the nodes that a touch on some probes (P,) moves."""
        return self._within((self.probes.weights @ self.tissue.skin.points)[probes], _DENT)

    def around_flesh(self) -> Mask:
        """(n,): the nodes that wind or clinging lips move."""
        return self._within(self.tissue.skin.points[self.tissue.softness > _FLESH], _AROUND_FLESH)

    def with_lining(self, shapes: Floats) -> Floats:
        """Displacements (R, n, 3) in which the lining of the cheeks goes with the skin outside, and so stays inside."""
        points, metre, outer = self.flesh.skin.points, self.flesh.skin.head.metre, np.isfinite(self.depth)
        hidden = ~outer & (self.flesh.softness > _FLESH)
        if not (hidden.any() and outer.any() and len(self.contacts.lower)):
            return shapes
        distances, nearest = nearest_points(points[outer], points[hidden], 6)
        to_lips = nearest_points(points[self.contacts.lower], points[hidden], 1)[0][:, 0]
        shares = smoothstep(distances[:, 0] / metre, *_THICKEST_CHEEK) * smoothstep(to_lips / metre, *_OFF_THE_LIPS)
        result = shapes.copy()
        result[:, hidden] += shares[:, None] * (shapes[:, outer][:, nearest].mean(axis=2) - shapes[:, hidden])
        return result

    def _within(self, places: Floats, metres: float) -> Mask:
        skin = self.tissue.skin
        if not len(places):
            return np.zeros(len(skin.points), bool)
        return np.isfinite(nearest_points(places, skin.points, 1, metres * skin.head.metre)[0][:, 0])


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, range(_BATCH, len(rows), _BATCH))
