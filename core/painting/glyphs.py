"""The picture of a painted force: heat on the skin, and arrows over it."""

import numpy as np

from ..arrays import Floats, Indices
from ..geometry.surface import lengths
from ..skin.skin import Skin
from .strokes import MuscleCanvas

_HALF_HEAT = 0.08  # head widths of force density at which the heat is one half
_FAINTEST = 0.03  # heat below which nothing is drawn
_FAINTEST_ARROW = 0.15
_ARROW_SPACING = 0.045  # head widths
_ARROW_LENGTH = 0.075  # head widths, at full heat
_RAMP = np.array([[0.1, 0.3, 1.0, 0.0], [0.2, 0.45, 1.0, 0.3], [1.0, 0.75, 0.1, 0.45], [1.0, 0.12, 0.05, 0.6]])  # RGBA


def heat(canvas: MuscleCanvas) -> Floats:
    """The force's size (n,), from 0 towards 1, on a fixed scale: erasing cools it, and muscles can be compared."""
    size = canvas.strength * lengths(canvas.density)
    return np.asarray(size / (size + _HALF_HEAT * canvas.skin.head.width))


def heat_triangles(canvas: MuscleCanvas) -> tuple[Floats, Floats]:
    """The world positions (3t, 3) and colours (3t, 4) of the corners of the painted triangles."""
    levels, triangles = heat(canvas), canvas.skin.triangles
    warm = (levels > _FAINTEST)[triangles]
    corners = triangles[warm[:, 0] | warm[:, 1] | warm[:, 2]].ravel()
    stops = np.linspace(_FAINTEST, 0.85, len(_RAMP))
    return canvas.points[corners], np.column_stack([np.interp(levels[corners], stops, part) for part in _RAMP.T])


def arrow_nodes(skin: Skin) -> Indices:
    """Nodes spread evenly over the skin, however dense its mesh: the nearest to the middle of each cell of a grid."""
    cells = (skin.points - skin.head.centre) / (_ARROW_SPACING * skin.head.width)
    order = np.argsort(np.linalg.norm(cells - cells.round(), axis=1))
    return order[np.unique(cells.round().astype(int)[order], axis=0, return_index=True)[1]]


def arrow_lines(canvas: MuscleCanvas, nodes: Indices, view: Floats) -> Floats:
    """The world ends (6a, 3) of each arrow's shaft and two barbs, which lie flat to a view direction (3,)."""
    levels = heat(canvas)
    nodes = nodes[levels[nodes] > _FAINTEST_ARROW]
    forces = canvas.density[nodes]
    scales = _ARROW_LENGTH * canvas.skin.head.width * levels[nodes] / lengths(forces)
    shafts = np.einsum("nij,nj->ni", canvas.jacobians[nodes], forces * scales[:, None])
    tails = canvas.points[nodes]
    tips, necks, barbs = tails + shafts, tails + 0.7 * shafts, 0.15 * np.cross(shafts, view)
    return np.stack([tails, tips, tips, necks + barbs, tips, necks - barbs], axis=1).reshape(-1, 3)
