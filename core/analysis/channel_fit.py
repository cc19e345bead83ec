"""Estimating the channels from a face's shape alone, for motion from bones, caches or unmapped keys.

The face model is fitted to the mesh, which gives the mesh the 52 channels as shapes. A displacement is then the
sparse, non-negative mix of those that comes nearest to it, by area over the visible skin above the jawline.
Sculptors differ, so a channel comes in up to four forms: the model's and a second sculptor's, each also
narrowed to the skin that it moves most.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from ..arrays import Floats, Indices
from ..channels import CHANNELS
from ..errors import FaceDynamicsError
from ..fitting.landmark_detection import landmarks_either_way
from ..fitting.registration import fit_face
from ..fitting.second_expressions import second_expressions
from ..geometry.raster import outer_vertices
from ..geometry.surface import lengths, smoothstep, unit
from ..model.building import NOSE_TIP, face_weights, fit_similarity

SEEN = np.array(
    [not channel.startswith(("eyeLook", "tongue", "mouthClose", "mouthShrugUpper")) for channel in CHANNELS]
)
"""(52,): the channels that are fitted. Two of the mouth's belong to no unit, and would hide those they resemble."""

_RIDGE = 0.1  # of a shape's own energy; shares motion between shapes that are alike
_SPARSITY = 0.5  # A shape counts only as far as it beats this share of the best match on the same skin.
_MOST_GAIN = 3.0
_BLOCK = 4096  # rows fitted at once
_TOWARDS_THROAT = np.array([0, -0.87, -0.5])  # in the head's space: across the line from the ear to the chin
_JAWLINE = (0.065, 0.075)  # metres that way from the nose. Skin beyond it stretches whenever the head turns.
_REFITS = 5  # iterations of reweighted least squares for the head's pose
_STIFF_SHARE = 0.3  # At least this share of a head's skin moves with the skull.
_EXACT = 1e-5  # of the skin's size: a smaller residual is rounding
_FLATTEST, _SMALLEST = 0.01, 0.001  # A skull that is squashed or shrunk further has no shape left to read.
_SQUASHED = 0.999  # Its shortest axis over its longest is less than this.


@dataclass(frozen=True, eq=False)
class ChannelFit:
    """In the space and units of a mesh of N vertices."""

    shapes: Floats
    """(52, N, 3): the model's expressions on the mesh."""
    vertices: Indices
    """(V,): the visible skin of the face."""
    columns: Indices
    """(S,): the channel that each of the S shapes is a form of."""
    projectors: Floats
    """(S, V, 3): a displacement's products with these are all that the fit needs of it."""
    gram: Floats
    """(S, S): those products for the shapes themselves."""
    overlaps: Floats
    """(S, S): from 0 for shapes that move different skin to 1 for those that move the same."""

    @cached_property
    def salience(self) -> Floats:
        """(52,): what a weight counts for in a unit's intensity, which FACS scores by the change that is seen.

        The model's jaw travels ten times as far as its lids, so a slight weight of it is a plain movement.
        """
        travels = lengths(self.shapes[:, self.vertices]).max(axis=1)
        return np.asarray(np.sqrt(travels / np.median(travels[SEEN])))

    def project(self, displacements: Floats) -> Floats:
        """(..., S) from displacements (..., N, 3). It is linear, so keys can be projected before they are mixed."""
        return np.tensordot(displacements[..., self.vertices, :], self.projectors, ([-2, -1], [1, 2]))

    def channels(self, projections: Floats) -> Floats:
        """(T, 52) from projections (T, S); NaN for the channels that are not `SEEN`, and for rows of NaN."""
        found, known = np.full((len(projections), len(CHANNELS)), np.nan), np.flatnonzero(~np.isnan(projections[:, 0]))
        for start in range(0, len(known), _BLOCK):
            rows = known[start : start + _BLOCK]
            found[rows] = self._mixed(projections[rows])
        return found

    def _mixed(self, projections: Floats) -> Floats:
        sizes = np.sqrt(np.maximum(np.diag(self.gram), 1e-30))
        correlation, scaled = self.gram / np.outer(sizes, sizes), projections / sizes
        root = np.linalg.cholesky(correlation + _RIDGE * np.eye(len(sizes)))
        best_nearby = np.array([(scaled * overlap).max(axis=1) for overlap in self.overlaps]).T.clip(0)
        aims = solve_triangular(root, (scaled - _SPARSITY * best_nearby).T, lower=True).T
        mixes = np.array([nnls(root.T, aim)[0] for aim in aims])
        wanted, given = ((mixes * each) @ self.overlaps**2 for each in (scaled, mixes @ correlation))
        gains = np.divide(wanted, given, out=np.ones_like(given), where=given > 0).clip(1, _MOST_GAIN)
        amounts = mixes * gains / sizes  # Both priors shrink a mix. The gains undo that, region by region.
        return np.where(SEEN, amounts @ np.eye(len(CHANNELS))[self.columns], np.nan)


def fit_channels(points: Floats, triangles: Indices, up: Floats, forward: Floats) -> ChannelFit | None:
    """The fit for a mesh at rest, whose face looks along `forward` (3,) or against it. None if it has no face."""
    landmarks = landmarks_either_way(points, triangles, up, forward)
    if landmarks is None:
        return None
    try:
        face = fit_face(points, triangles, landmarks)
    except FaceDynamicsError:  # What was found is no face after all.
        return None
    skin = face.skin
    areas = face_weights(skin.points, skin.triangles, outer_vertices(skin.points, skin.triangles))
    areas *= smoothstep((skin.points - NOSE_TIP) @ _TOWARDS_THROAT, *_JAWLINE)
    visible = areas > 0
    vertices, areas = skin.vertices[visible], areas[visible]
    shapes = np.array([face.offsets(channel).astype(np.float32) for channel in CHANNELS])
    versions = np.concatenate([shapes[:, vertices], second_expressions(face, landmarks)[:, visible]])
    kept = np.flatnonzero(np.tile(SEEN, 2) & versions.any(axis=(1, 2)))
    wide, ways = versions[kept], lengths(versions[kept])[..., None]
    forms = np.concatenate([wide, wide * ways / ways.max(axis=1, keepdims=True)])
    projectors = _without_rigid_motion(forms, points[vertices], areas) * areas[:, None]
    gram, reaches = np.tensordot(projectors, forms, ([1, 2], [1, 2])), unit(lengths(forms) * np.sqrt(areas))
    return ChannelFit(shapes, vertices, np.tile(kept % len(CHANNELS), 2), projectors, gram, reaches @ reaches.T)


def stabilise(points: Floats, rest: Floats, nodes: Indices, areas: Floats, crown: Indices) -> Floats:
    """(N, 3): rigid stabilisation, the points' offsets from rest less the skull's motion. NaN if it is flattened.

    The skull is whatever part of the skin, the vertices `nodes` (n,) with `areas` (n,), best keeps its shape.
    The vertices `crown` tell whether it is squashed.
    """
    least, stiff = _EXACT * np.sqrt(areas.sum()), int(_STIFF_SHARE * len(nodes))
    unsquashed = _unsquashed(points, rest, crown, least)
    size, rest_size = (np.ptp(each.T.take(nodes, axis=1), axis=1).max() for each in (points, rest))  # quicker by rows
    if unsquashed is None or size < _SMALLEST * rest_size:
        return np.full_like(points, np.nan)
    moved, still, weights = unsquashed[nodes], rest[nodes], areas
    for _ in range(_REFITS):
        pose = fit_similarity(moved, still, weights)
        residuals = lengths(pose.apply(moved) - still)
        quantile = np.partition(residuals, stiff)[stiff]
        if quantile < least:
            break
        weights = areas / (1 + (residuals / (quantile + least)) ** 2) ** 2
    return pose.apply(unsquashed) - rest


def _unsquashed(points: Floats, rest: Floats, crown: Indices, tolerance: float) -> Floats | None:
    """The points (N, 3) without any uneven scale that explains the crown exactly. None if that is flattened."""
    still, moved = (cloud[crown] - cloud[crown].mean(axis=0) for cloud in (rest, points))
    matrix, _, rank, _ = np.linalg.lstsq(still, moved, rcond=_SMALLEST)
    if rank < 3:  # A flat crown cannot tell.
        return points
    longest, _, shortest = np.linalg.svd(matrix, compute_uv=False)
    if longest < _SMALLEST or shortest < _FLATTEST * longest:
        return None
    exact = lengths(still @ matrix - moved).max() < tolerance * max(longest, 1)
    return points @ np.linalg.inv(matrix) if exact and shortest < _SQUASHED * longest else points


def _without_rigid_motion(shapes: Floats, points: Floats, areas: Floats) -> Floats:
    """Shapes (S, V, 3) less their rigid part, so that an error in the pose does not read as an expression."""
    arms, root = points - points.mean(axis=0), np.sqrt(areas)[:, None]
    rigid = np.array([field * root for axis in np.eye(3) for field in (np.cross(axis, arms), axis + 0 * arms)])
    basis = np.linalg.qr(rigid.reshape(6, -1).T)[0]
    flat = (shapes * root).reshape(len(shapes), -1)
    return np.asarray((flat - flat @ basis @ basis.T).reshape(shapes.shape) / root)
