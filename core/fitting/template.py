"""The shipped model's skin, and bending it onto another head. Metres, in the head's space."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..arrays import Floats, Indices, KeyedMesh, Mask
from ..errors import FaceDynamicsError
from ..geometry.orientation import REAL_WIDTH
from ..geometry.surface import (
    Sparse,
    components,
    lengths,
    scale_rows,
    sides,
    smoothstep,
    unit,
    vertex_areas,
    vertex_normals,
)
from ..geometry.surface_fields import barycentric_weights, graph_laplacian, sample_surface, solve_spd
from ..model.building import NOSE_TIP
from ..model.face_model import FaceModel, load_model
from ..skin.extraction import find_skin
from ..skin.head import Head
from ..skin.skin import Skin
from .front_view import front_view
from .landmarks import EYES, LANDMARKS

_MOST_NODES = 30_000
_HEAD = Head(np.array([0, 0.01, 0]), REAL_WIDTH, np.array([0, 1.0, 0]), 0, 0)
_NOSE = 0.025  # the radius of the patch that tells the skin from hair and clothes
_FACE = (0.1, 0.135)  # from the nose tip, over which the fit's weight falls to 0
_FEATURES = 0.08  # from the nose tip
_SAMPLES = 30_000
_NORMAL_LENGTH = 0.008  # Unit normals count as this long in the search for matching places.
_IDENTITY_REACHES = (0.015, 0.01, 0.007, 0.005)  # For each step: a match further off than this counts for little.
_IDENTITY_PRIOR = 5e-10  # m^4 for each squared standard deviation
_BENDING_LENGTHS = (0.02, 0.012, 0.008, 0.006)  # For each step: the size of the finest detail that is followed.
_BENDING_REACH = 0.005
_ANCHOR_AREA = 6e-4  # m^2 of surface that a landmark weighs as much as


@dataclass(frozen=True, eq=False)
class Template:
    model: FaceModel
    triangles: Indices
    """The skin, without the eyeballs."""
    outer: Mask
    """(N,): the skin that can be seen."""
    landmarks: Sparse
    """(8, N)"""
    rims: tuple[Sparse, ...]
    """For each eye (2C, N): the upper lid's rim, then the lower's."""


@cache
def load_template() -> Template:
    model = load_model()
    points = model.mean.astype(float)
    labels = components(sides(model.triangles), len(points))
    skin = labels == np.bincount(labels).argmax()
    triangles = model.triangles[skin[model.triangles[:, 0]]]
    view = front_view(points, triangles)
    marks = view.snap(np.array([(*mark.on_model, 0) for mark in LANDMARKS]))
    places = (np.reshape(np.array(view.eye_rims(marks[eye])), (-1, 3)) for eye in EYES)
    rims = tuple(barycentric_weights(points, triangles, rim) for rim in places)
    return Template(model, triangles, skin & model.outer, barycentric_weights(points, triangles, marks), rims)


def head_skin(points: Floats, triangles: Indices, nose: Floats) -> Skin:
    """The welded skin that the nose (3,) is on, of a mesh in the head's space."""
    on_nose = lengths(points - nose) < _NOSE
    if not on_nose[triangles].any():
        raise FaceDynamicsError("No skin is near the tip of the nose. Give points on the face, in world space.")
    return find_skin(KeyedMesh(points, triangles, (), np.empty((0, len(points), 3))), _HEAD, on_nose, _MOST_NODES)


class TargetSurface:
    """A surface to be fitted to, wound outward."""

    def __init__(self, points: Floats, triangles: Indices) -> None:
        near = triangles[(lengths(points - NOSE_TIP) < 1.2 * _FACE[1])[triangles].any(axis=1)]
        samples = sample_surface(points, near, _SAMPLES)
        self._places, self._normals = samples @ points, unit(samples @ vertex_normals(points, triangles))
        self._tree = KDTree(np.hstack([self._places, _NORMAL_LENGTH * self._normals]))

    def match(self, vertices: Floats, chosen: Mask | Indices, reach: float) -> tuple[Floats, Floats, Floats]:
        """For chosen vertices of the template: the offset to a near point that faces alike, its normal, a weight."""
        points, normals = vertices[chosen], vertex_normals(vertices, load_template().triangles)[chosen]
        distances, found = self._tree.query(np.hstack([points, _NORMAL_LENGTH * normals]), eps=0.3)
        return self._places[found] - points, self._normals[found], np.asarray(1 + (distances / reach) ** 2) ** -2


def bend_template(target: TargetSurface, anchors: Sparse, places: Floats) -> tuple[Floats, Floats]:
    """Non-rigid ICP: the model's vertices (N, 3) on the target, with `anchors` (P, N) at `places`; and its identity."""
    template = load_template()
    mean = template.model.mean.astype(float)
    areas = vertex_areas(mean, template.triangles)
    weights = areas * template.outer * smoothstep(lengths(mean - NOSE_TIP), *_FACE)
    points, identity = _fit_identity(target, weights, anchors, places)

    used, start = weights > 0, points
    laplacian = graph_laplacian(mean, template.triangles)
    bending = laplacian @ scale_rows(laplacian, 1 / np.maximum(areas, 1e-6))
    anchor_hessian = _ANCHOR_AREA * (anchors.T @ anchors)
    anchor_rhs = _ANCHOR_AREA * (anchors.T @ (places - anchors @ start))
    for length in _BENDING_LENGTHS:
        offsets, normals, confidence = target.match(points, used, _BENDING_REACH)
        diagonal, goals = np.full(len(mean), 1e-10), points - start
        diagonal[used] += weights[used] * confidence
        goals[used] += normals * (offsets * normals).sum(axis=1, keepdims=True)
        stiffness = sparse.diags_array(diagonal) + anchor_hessian + length**4 * bending + 0.1 * length**2 * laplacian
        points = start + solve_spd(Sparse(stiffness), diagonal[:, None] * goals + anchor_rhs)
    return points, identity


def match_quality(target: TargetSurface, fitted: Floats) -> float:
    """From 0 to 1: how closely the features of the fitted model (N, 3) lie on the target."""
    template = load_template()
    features = template.outer & (lengths(template.model.mean - NOSE_TIP) < _FEATURES)
    return float(target.match(fitted, features, _BENDING_REACH)[2].mean())


def _fit_identity(target: TargetSurface, weights: Floats, anchors: Sparse, places: Floats) -> tuple[Floats, Floats]:
    """Point-to-plane ICP over the identity modes and a small rotation, translation and scale."""
    template = load_template()
    mean, modes = template.model.mean.astype(float), len(template.model.identity_basis)
    rigid = [*(np.cross(axis, mean) for axis in np.eye(3)), *(axis + 0 * mean for axis in np.eye(3)), mean]
    basis = np.concatenate([template.model.identity_basis, rigid])
    used = np.flatnonzero(weights)
    at_anchors, on_face = np.array([(anchors @ mode).ravel() for mode in basis]).reshape(len(basis), -1), basis[:, used]
    prior = _IDENTITY_PRIOR * np.diag(np.where(np.arange(len(basis)) < modes, 1, 10))
    hessian = prior + _ANCHOR_AREA * at_anchors @ at_anchors.T
    rhs = _ANCHOR_AREA * at_anchors @ (places - anchors @ mean).ravel()
    amounts = np.linalg.solve(hessian, rhs)
    for reach in _IDENTITY_REACHES:
        points = mean + np.tensordot(amounts, basis, 1)
        offsets, normals, confidence = target.match(points, used, reach)
        jacobian = np.einsum("kpi,pi->kp", on_face, normals)
        weighted = jacobian * weights[used] * confidence
        distances = ((points[used] + offsets - mean[used]) * normals).sum(axis=1)
        amounts = np.linalg.solve(hessian + weighted @ jacobian.T, rhs + weighted @ distances)
    return mean + np.tensordot(amounts, basis, 1), amounts[:modes]
