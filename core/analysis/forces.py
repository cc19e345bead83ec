"""The forces behind activations, and the colours that show them."""

import numpy as np

from ..arrays import Floats
from ..dynamics.tissue import Tissue

HEAT = np.array([(0.16, 0.2, 0.42), (0.48, 0.2, 0.6), (0.87, 0.24, 0.36), (0.99, 0.58, 0.16), (1.0, 0.95, 0.6)])
"""(5, 3): sRGB at even steps from no force to the most. Lightness rises throughout, so it also reads in grey."""


def muscle_forces(tissue: Tissue, shapes: Floats) -> Floats:
    """(K, n, 3): the force per area, K_mesh u / area, that holds each of the shapes (K, n, 3).

    The force on the skin is activations @ this. It undoes `Tissue.respond`, so a painted muscle gives back its
    painted force. The unit is a length of the mesh: how far that force would move the softest flesh by itself.
    """
    flat = np.asarray(shapes, float).reshape(len(shapes), 3 * len(tissue.softness))
    return np.asarray(tissue.stiffness @ flat.T).T.reshape(shapes.shape) / tissue.skin.areas[:, None]


def heat_colours(shares: Floats) -> Floats:
    """(..., 3): the sRGB colour, 0 to 1, of each share of the greatest force."""
    return np.stack([np.interp(shares, np.linspace(0, 1, len(HEAT)), part) for part in HEAT.T], axis=-1)
