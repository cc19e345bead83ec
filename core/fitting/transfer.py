"""Carrying the fitted model's expressions over to a head's own skin. Metres, in the head's space.

Lips and lids that touch are near in space and far along the skin. So each place gets a side, from +1 above an
opening to -1 below it, which is spread along its own surface; and takes the motion of a place on the same side.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Floats, Indices, Mask
from ..channels import CHANNELS, INDEX, region_of
from ..geometry.surface import Sparse, lengths, nearest_points, smoothstep, vertex_areas, weight_matrix
from ..geometry.surface_fields import barycentric_weights, graph_laplacian, sample_surface, solve_spd
from ..model.building import fit_similarity
from .front_view import FrontView, front_view
from .landmarks import CHIN, EYES, MOUTH
from .template import load_template

JAW = [INDEX[name] for name in CHANNELS if name.startswith("jaw")]
"""The channels that move the jawbone."""

_SAMPLES = 60_000
_BLENDED = 4  # samples that give a node its motion
_SIDE_LENGTH = 0.008  # A whole unit of side counts as this far.
_LIP_SEEDS = 0.009  # above and below the line of the lips: surely on one of them
_LID_SEEDS = 0.002  # beyond the rims
_AROUND_OPENING = (0.6, 1.0)  # widths from an opening's middle, over which sides cease to matter
_SMOOTHING = (0.0007, 0.002)  # the finest detail kept of the eyelids' motion, and of the rest
_MATCHED = (0.002, 0.005)  # from the model's skin, over which a node's match loses its weight
_HIDDEN_CONFIDENCE = 0.1
_DEEP = (0.011, 0.022)  # under the skin, over which flesh gives way to bone
_OFF_THE_MODEL = (0.02, 0.05)  # from the model's skin, over which a collar or a horn comes to rest
_HELD = 0.7  # the share of the jaw's pull that the middle of the upper lip is spared
_CHIN = 0.014  # the radius of the patch that moves as the jawbone does


@dataclass(frozen=True, eq=False)
class SkinShapes:
    shapes: Floats
    """(52, n, 3): each channel on the skin's nodes."""
    jawbone: Floats
    """(J, 4, 3): each of `JAW` moves a place p on the jawbone by (p, 1) @ this."""
    sides: Floats
    """(n,): from +1 above the nearest opening to -1 below it."""


def jaw_offsets(jawbone: Floats, points: Floats) -> Floats:
    """(..., P, 3): how moves (..., 4, 3) of the jawbone carry points (P, 3) on it."""
    return points @ jawbone[..., :3, :] + jawbone[..., 3:, :]


def transfer(points: Floats, triangles: Indices, view: FrontView, fitted: Floats, expressions: Floats) -> SkinShapes:
    """For a skin of n nodes, given the model's vertices (N, 3) laid on it and their expressions (52, N, 3)."""
    template = load_template()
    marks = template.landmarks @ fitted
    seeds, signs = _seeds(fitted)
    laplacian = graph_laplacian(points, triangles)
    own = _sides(points, triangles, laplacian, view.foremost(seeds, 0), signs)
    model_seeds = front_view(fitted, template.triangles).foremost(seeds, 0)
    on_model = _sides(fitted, template.triangles, graph_laplacian(fitted, template.triangles), model_seeds, signs)

    outer = template.triangles[template.outer[template.triangles].any(axis=1)]
    moving = lengths(expressions).max(axis=0)[outer].max(axis=1) > 0.001
    finely = sample_surface(fitted, outer[moving], _SAMPLES)
    coarsely = sample_surface(fitted, outer[~moving], _SAMPLES // 10)
    samples = Sparse(sparse.vstack([finely, coarsely]))
    source, queries = samples @ _with_sides(fitted, on_model, marks), _with_sides(points, own, marks)
    _, nearest = nearest_points(source, queries, _BLENDED)
    blend = weight_matrix(nearest, np.full(nearest.shape, 1 / _BLENDED), len(source)) @ samples
    shapes = np.array([blend @ shape for shape in expressions])

    jawbone = _jawbone(fitted, expressions, marks[CHIN])
    distances = lengths(source[nearest[:, 0], :3] - points)
    inside = in_mouth(points, marks)
    flesh = np.where(inside, smoothstep(distances, *_DEEP), smoothstep(distances, *_OFF_THE_MODEL))
    shapes *= flesh[:, None]
    shapes[JAW] += jaw_offsets(jawbone, points) * (inside * (1 - flesh) * smoothstep(own, -0.3, 0.3))[:, None]

    # Hidden skin has no place of its own on the model, and mostly follows the skin that it is joined to.
    confidence = np.maximum(smoothstep(distances, *_MATCHED), _HIDDEN_CONFIDENCE)
    diagonal = np.maximum(vertex_areas(points, triangles), 1e-10) * confidence
    of_eyes = np.array([region_of(channel) == "EYES" for channel in CHANNELS])
    for chosen, length in zip((of_eyes, ~of_eyes), _SMOOTHING, strict=True):
        stiffness = Sparse(sparse.diags_array(diagonal) + length**2 * laplacian)
        shapes[chosen] = solve_spd(stiffness, shapes[chosen].swapaxes(0, 1) * diagonal[:, None, None]).swapaxes(0, 1)
    _hold_upper_lip(shapes, points, own, marks)
    return SkinShapes(shapes, jawbone, own)


def in_mouth(points: Floats, marks: Floats) -> Mask:
    """(P,): whether places are in the room behind the lips where teeth and tongue are."""
    x, y, z = (points - marks[MOUTH].mean(axis=0)).T
    return np.asarray((np.abs(x) < 0.045) & (np.abs(y) < 0.04) & (z > -0.085) & (z < 0.015))


def _hold_upper_lip(shapes: Floats, points: Floats, sides: Floats, marks: Floats) -> None:
    """The model's jaw draws its upper lip down a little. Leave that to mouthClose, so that the two still close."""
    middle, half = marks[MOUTH].mean(axis=0), float(lengths(marks[MOUTH[0]] - marks[MOUTH[1]])) / 2
    on_lip = smoothstep(np.abs(points[:, 0] - middle[0]) / half, 0.4, 1.3) * smoothstep(sides, 0.6, 0.1)
    drawn = shapes[INDEX["jawOpen"]] * (_HELD * on_lip * smoothstep(points[:, 1] - middle[1], half, 2 * half))[:, None]
    shapes[INDEX["jawOpen"]] -= drawn
    shapes[INDEX["mouthClose"]] += drawn


def _seeds(fitted: Floats) -> tuple[Floats, Floats]:
    """Places (S, 3) that are surely above or below an opening, and +1 or -1 for each."""
    template = load_template()
    left, right = (template.landmarks @ fitted)[MOUTH]
    line = left + np.outer(np.linspace(0.1, 0.9, 7), right - left)
    lids = np.hstack([(rim @ fitted).reshape(2, -1, 3) for rim in template.rims])
    lip, lid = np.outer((_LIP_SEEDS, _LID_SEEDS), (0, 1, 0))
    upper, lower = np.vstack([line + lip, lids[0] + lid]), np.vstack([line - lip, lids[1] - lid])
    return np.vstack([upper, lower]), np.repeat([1.0, -1.0], len(upper))


def _sides(points: Floats, triangles: Indices, laplacian: Sparse, seeds: Floats, signs: Floats) -> Floats:
    """(n,): the harmonic field that has the given signs at the seeds."""
    anchors = 10 * barycentric_weights(points, triangles, seeds)
    stiffness = laplacian + anchors.T @ anchors + 1e-9 * sparse.eye_array(len(points))
    return solve_spd(Sparse(stiffness), 10 * (anchors.T @ signs)).clip(-1, 1)


def _with_sides(points: Floats, sides: Floats, marks: Floats) -> Floats:
    """(n, 4): places, with their sides as a fourth coordinate around the mouth and the eyes."""
    openings = [marks[pair] for pair in (MOUTH, *EYES)]
    near = [
        smoothstep(lengths(points - ends.mean(axis=0)) / lengths(ends[0] - ends[1]), *_AROUND_OPENING)
        for ends in openings
    ]
    return np.column_stack([points, _SIDE_LENGTH * np.max(near, axis=0) * np.tanh(2 * sides)])


def _jawbone(fitted: Floats, expressions: Floats, chin: Floats) -> Floats:
    on_chin = (lengths(fitted - chin) < 2 * _CHIN) & load_template().outer
    points = fitted[on_chin]
    weights = smoothstep(lengths(points - chin), _CHIN, 2 * _CHIN)
    moves = (fit_similarity(points, points + shape[on_chin], weights, scale=False) for shape in expressions[JAW])
    return np.array([np.vstack([move.matrix - np.eye(3), move.shift]) for move in moves])
