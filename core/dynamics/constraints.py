"""What the simulated face may not do, as linear inequalities on how far each key is from its target."""

import numpy as np

from ..arrays import Floats, Indices, Mask
from .contact import GIVE
from .controls import Controls
from .motion import Constraints
from .reduced_model import ReducedModel, Role

_CLOSED = 0.002  # Metres. The two nodes of a pair are seldom at the very line where lips meet.
_GAPE = 1.0  # An opening may be wider than keyed by this share of itself.


def key_constraints(model: ReducedModel, keyed: Floats, targets: Floats, free: Mask, controls: Controls) -> Constraints:
    """On the free keys (K,), which are drawn to `targets` (T, K) where the animator has `keyed` (T, K).

    Sliders stay in range. Lips and lids cross no further than the rig's own keys push them, and are shut whenever the
    animator shuts them.
    """
    limited, muscles = free & controls.limits, model.keys(Role.MUSCLE)
    touched = controls.contact & (np.abs(model.openings[free]).max(axis=0) > GIVE / 10)
    gaps, openings = model.gaps[touched], model.openings[:, touched]
    sliders = np.eye(len(free))[np.ix_(limited, free)]
    least, greatest = model.ranges[limited].T

    def floors(at: Indices) -> Floats:
        aim = targets[at].astype(float)
        aimed, by_rig = gaps + aim @ openings, gaps + keyed[at][:, ~muscles] @ openings[~muscles]
        narrowest = np.minimum(by_rig, 0)
        meant = by_rig + np.maximum(keyed[at][:, muscles] @ openings[muscles], 0)  # Relaxed muscles always comply.
        widest = np.maximum(meant, 0) + _GAPE * np.maximum(meant - _CLOSED, 0)
        ranges = least - aim[:, limited], aim[:, limited] - greatest
        return np.hstack([*ranges, narrowest - GIVE - aimed, aimed - widest - GIVE])

    return Constraints(np.vstack([sliders, -sliders, openings[free].T, -openings[free].T]), floors)
