"""What each channel should do to a head, for comparing with what its bones and keys do. Metres, in the head's space.

Motion is compared at probes. Most are vertices, weighted by area. The rest are the gaps between lids and between lips,
which have no area and are the first thing that one sees.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Indices, Mask

_SMALL = 2.0  # The quality is at most this many times the share of the size that is reached.


@dataclass(frozen=True, eq=False)
class TargetShapes:
    """At P probes."""

    places: Floats
    """(P, 3): the probes at rest. For a gap, the way from its lower side to its upper."""
    weights: Floats
    """(P, 3): in square metres."""
    forms: Floats
    """(2, 52, P, 3): the face model's shapes, and a second sculptor's where there is one."""
    is_skin: Mask
    """(P,)"""
    lids: dict[str, Indices]
    """For each blink, the probes that are the gap which it closes."""
    lips: Indices
    """The probes that are the gap between the lips."""
    is_face: Mask
    """(P,): what expressions move."""
    is_still: Mask
    """(P,): the top and the back of the head, and the base of the neck."""

    @cached_property
    def shapes(self) -> Floats:
        """(52, P, 3): the mean of the forms, which is nearer to most artists' shapes than either."""
        return np.asarray(self.forms.mean(axis=0))

    @cached_property
    def areas(self) -> Floats:
        """(P,): the weights of the vertices, and 0 for the gaps."""
        gaps = np.concatenate([self.lips, *self.lids.values()])
        return np.where(np.isin(np.arange(len(self.weights)), gaps), 0, self.weights[:, 0])

    def cosines(self, first: Floats, second: Floats) -> Floats:
        """(...,): how alike motions (..., P, 3) are, by area."""
        sizes = np.sqrt(self._dot(first, first) * self._dot(second, second))
        return np.asarray(self._dot(first, second) / np.maximum(sizes, 1e-30))

    def quality(self, motion: Floats, goal: Floats) -> float:
        """The cosine of a motion (P, 3) with its goal, lessened where limits keep the motion far too small."""
        size = np.sqrt(self._dot(motion, motion) / np.maximum(self._dot(goal, goal), 1e-30))
        return float(np.clip(np.minimum(self.cosines(motion, goal), _SMALL * size), 0, 1))

    def _dot(self, first: Floats, second: Floats) -> Floats:
        return np.asarray(np.einsum("...pi,...pi->...p", first, second) @ self.areas)
