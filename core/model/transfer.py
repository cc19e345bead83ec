"""Carrying the fitted model's expressions over to a head's own skin. Metres, in the head's space.

Lips and lids that touch are near in space and far along the skin. So each place gets a side, from +1 above an
opening to -1 below it, which is spread along its own surface; and takes the motion of a place on the same side.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Floats, Indices
from ..channels import CHANNELS, INDEX
from ..surface import Sparse, fade, lengths, nearest_points, selection, vertex_areas
from .building import fit_similarity
from .front_view import FrontView, front_view
from .landmarks import CHIN, EYES, MOUTH
from .sheets import pin, scatter, settle, tension
from .template import load_template

JAW = [INDEX[name] for name in CHANNELS if name.startswith("jaw")]
"""The channels that move the jawbone."""

_SAMPLES = 60_000
_BLENDED = 4  # samples that give a node its motion
_SIDE_LENGTH = 0.008  # A whole unit of side counts as this far.
_LIP_SEEDS = 0.009  # above and below the line of the lips: surely on one of them
_LID_SEEDS = 0.002  # beyond the rims
_AROUND_OPENING = (0.6, 1.0)  # widths from an opening's middle, over which sides cease to matter
_SMOOTHING = 0.001
_DEEP = (0.011, 0.022)  # under the skin, over which flesh gives way to bone
_OFF_THE_MODEL = (0.02, 0.05)  # from the model's skin, over which a collar or a horn comes to rest
_CHIN = 0.014  # the radius of the patch that moves as the jawbone does


@dataclass(frozen=True, eq=False)
class Motions:
    shapes: Floats
    """(52, n, 3): each channel on the skin's nodes."""
    jawbone: Floats
    """(J, 4, 3): each of `JAW` moves a place p on the jawbone by (p, 1) @ this."""
    sides: Floats
    """(n,)"""


def swing(jawbone: Floats, points: Floats) -> Floats:
    """(J, P, 3): how the jaw's channels move points (P, 3) of the jawbone."""
    return points @ jawbone[:, :3] + jawbone[:, 3:]


def transfer(points: Floats, triangles: Indices, view: FrontView, fitted: Floats, expressions: Floats) -> Motions:
    """For a skin of n nodes, given the model's vertices (N, 3) laid on it and their expressions (52, N, 3)."""
    template = load_template()
    marks = template.landmarks @ fitted
    seeds, signs = _seeds(fitted)
    laplacian = tension(points, triangles)
    own = _sides(points, triangles, laplacian, view.foremost(seeds, 0), signs)
    on_model = _sides(fitted, template.triangles, tension(fitted, template.triangles), _on_model(seeds, fitted), signs)

    outer = template.triangles[template.outer[template.triangles].any(axis=1)]
    stirred = lengths(expressions).max(axis=0)[outer].max(axis=1) > 0.001
    samples = sparse.vstack(
        [scatter(fitted, outer[stirred], _SAMPLES), scatter(fitted, outer[~stirred], _SAMPLES // 10)]
    )
    samples = Sparse(samples)
    source, probes = samples @ _with_sides(fitted, on_model, marks), _with_sides(points, own, marks)
    _, nearest = nearest_points(source, probes, _BLENDED)
    blend = sum(selection(column, len(source)) for column in nearest.T) / _BLENDED
    shapes = np.array([blend @ (samples @ shape) for shape in expressions])

    jawbone = _jawbone(fitted, expressions, marks[CHIN])
    distances = lengths(source[nearest[:, 0], :3] - points)
    inside = in_mouth(points, marks)
    flesh = np.where(inside, fade(distances, *_DEEP), fade(distances, *_OFF_THE_MODEL))
    shapes *= flesh[:, None]
    shapes[JAW] += swing(jawbone, points) * (inside * (1 - flesh) * fade(own, -0.3, 0.3))[:, None]

    hold = np.maximum(vertex_areas(points, triangles), 1e-10)
    stiffness = Sparse(sparse.diags_array(hold) + _SMOOTHING**2 * laplacian)
    shapes = settle(stiffness, shapes.swapaxes(0, 1) * hold[:, None, None]).swapaxes(0, 1)
    return Motions(shapes, jawbone, own)


def in_mouth(points: Floats, marks: Floats) -> Floats:
    """(P,): whether places are in the room behind the lips where teeth and tongue are."""
    x, y, z = (points - marks[MOUTH].mean(axis=0)).T
    return np.asarray((np.abs(x) < 0.045) & (np.abs(y) < 0.04) & (z > -0.085) & (z < 0.015))


def _seeds(fitted: Floats) -> tuple[Floats, Floats]:
    """Places (S, 3) that are surely above or below an opening, and +1 or -1 for each."""
    template = load_template()
    left, right = (template.landmarks @ fitted)[MOUTH]
    line = left + np.outer(np.linspace(0.1, 0.9, 7), right - left)
    rows = [(line, line, _LIP_SEEDS), *((*np.split(rim @ fitted, 2), _LID_SEEDS) for rim in template.rims)]
    upper = np.vstack([row + (0, gap, 0) for row, _, gap in rows])
    lower = np.vstack([row - (0, gap, 0) for _, row, gap in rows])
    return np.vstack([upper, lower]), np.repeat([1.0, -1.0], len(upper))


def _on_model(seeds: Floats, fitted: Floats) -> Floats:
    return front_view(fitted, load_template().triangles).foremost(seeds, 0)


def _sides(points: Floats, triangles: Indices, laplacian: Sparse, seeds: Floats, signs: Floats) -> Floats:
    """(n,): the harmonic field that has the given signs at the seeds."""
    pins = 10 * pin(points, triangles, seeds)
    stiffness = laplacian + pins.T @ pins + 1e-9 * sparse.eye_array(len(points))
    return settle(Sparse(stiffness), 10 * (pins.T @ signs)).clip(-1, 1)


def _with_sides(points: Floats, sides: Floats, marks: Floats) -> Floats:
    """(n, 4): places, with their sides as a fourth coordinate around the mouth and the eyes."""
    openings = [marks[pair] for pair in (MOUTH, *EYES)]
    near = [
        fade(lengths(points - ends.mean(axis=0)) / lengths(ends[0] - ends[1]), *_AROUND_OPENING) for ends in openings
    ]
    return np.column_stack([points, _SIDE_LENGTH * np.max(near, axis=0) * np.tanh(2 * sides)])


def _jawbone(fitted: Floats, expressions: Floats, chin: Floats) -> Floats:
    on_chin = (lengths(fitted - chin) < 2 * _CHIN) & load_template().outer
    points = fitted[on_chin]
    weights = fade(lengths(points - chin), _CHIN, 2 * _CHIN)
    moves = (fit_similarity(points, points + shape[on_chin], weights, scale=False) for shape in expressions[JAW])
    return np.array([np.vstack([move.matrix - np.eye(3), move.shift]) for move in moves])
