"""What the simulated face may not do, as linear inequalities on how far each key is from its target."""

import numpy as np

from ..arrays import Floats, Mask
from .contact import GIVE
from .controls import Controls
from .reduced_model import ReducedModel, Role

_CLOSED = 0.002  # Metres. The two nodes of a pair are seldom at the very line where lips meet.
_GAPE = 1.0  # An opening may be wider than keyed by this share of itself.


class KeyConstraints:
    """rows @ (c - target) >= floor, on the free keys (K,).

    Sliders stay in range. Lips and lids cross no further than the rig's own keys push them, and are shut whenever the
    animator shuts them.
    """

    def __init__(self, model: ReducedModel, free: Mask, controls: Controls) -> None:
        self._limited, muscles = free & controls.limits, model.keys(Role.MUSCLE)[:, None]
        touched = controls.contact & (np.abs(model.openings[free]).max(axis=0, initial=0) > GIVE / 10)
        self._gaps, self._openings = model.gaps[touched], model.openings[:, touched]
        self._by_rig, self._by_muscles = self._openings * ~muscles, self._openings * muscles
        self._least, self._greatest = model.ranges[self._limited].T
        sliders, openings = np.eye(len(free))[np.ix_(self._limited, free)], self._openings[free].T
        self.rows = np.vstack([sliders, -sliders, openings, -openings])

    def floors(self, keyed: Floats, targets: Floats) -> Floats:
        """(S, C), for keys that are drawn to `targets` (S, K) where the animator has `keyed` (S, K)."""
        aimed, by_rig = self._gaps + targets @ self._openings, self._gaps + keyed @ self._by_rig
        narrowest = np.minimum(by_rig, 0)
        meant = by_rig + np.maximum(keyed @ self._by_muscles, 0)  # Relaxed muscles always comply.
        widest = np.maximum(meant, 0) + _GAPE * np.maximum(meant - _CLOSED, 0)
        limited = targets[:, self._limited]
        ranges = self._least - limited, limited - self._greatest
        return np.hstack([*ranges, narrowest - GIVE - aimed, aimed - widest - GIVE])
