"""The forces behind activations, and the colours that show them."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ..arrays import Floats
from ..dynamics.tissue import Tissue
from ..geometry.surface import Sparse
from ..skin.skin import Skin

BLUR = 0.012
"""Metres on a real head, about a muscle's width. A sculpted crease takes huge opposed forces, which cancel in it."""
HEAT = np.array([(0.16, 0.2, 0.42), (0.48, 0.2, 0.6), (0.87, 0.24, 0.36), (0.99, 0.58, 0.16), (1.0, 0.95, 0.6)])
"""(5, 3): sRGB at even steps from no force to the most. Lightness rises throughout, so it also reads in grey."""


def muscle_forces(tissue: Tissue, shapes: Floats, blur: float = BLUR) -> Floats:
    """(K, n, 3): the force per area, K_mesh u / area, that holds each of the shapes (K, n, 3).

    The force on the skin is activations @ this. The unit is a length of the mesh: how far that force would move
    the softest flesh by itself. With no `blur` it undoes `Tissue.respond`; a blur keeps the total force.
    """
    skin, count = tissue.skin, len(tissue.softness)
    forces = tissue.stiffness @ np.asarray(shapes, float).reshape(len(shapes), 3 * count).T
    spreading = sparse.diags_array(skin.areas) + (blur * skin.head.metre) ** 2 * _diffusion(skin)
    densities = splu(sparse.csc_array(spreading)).solve(forces.reshape(count, 3 * len(shapes)))
    return densities.reshape(count, 3, len(shapes)).transpose(2, 0, 1)


def heat_colours(shares: Floats) -> Floats:
    """(..., 3): the sRGB colour, 0 to 1, of each share of the greatest force."""
    return np.stack([np.interp(shares, np.linspace(0, 1, len(HEAT)), part) for part in HEAT.T], axis=-1)


def _diffusion(skin: Skin) -> Sparse:
    """(n, n): a Laplacian along the edges, so that nothing spreads from one lip to the other."""
    edges = skin.edges.tocoo()
    areas = skin.areas[edges.row] + skin.areas[edges.col]
    flows = Sparse((areas / (3 * edges.data**2 + 1e-3 * areas), (edges.row, edges.col)), shape=edges.shape)
    flows = Sparse(flows.maximum(flows.T))
    return Sparse(sparse.diags_array(flows.sum(axis=1)) - flows)
