"""Surface samples: the fixed points on the model's skin at which it is compared with depth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Floats, Indices
from ...channels import CHANNELS
from ...geometry.surface import (
    Sparse,
    area_vectors,
    lengths,
    nearest_points,
    smoothstep,
    unit,
    vertex_normals,
    weight_matrix,
)
from ...model.face_model import FaceModel

COUNT = 1400
"""About as many as a sensor has independent readings on a face. Any prefix of them is evenly spread too."""

TRACKED_CHANNELS = np.flatnonzero([not name.startswith(("eyeLook", "eyeSquint", "tongue")) for name in CHANNELS])
"""The K channels that depth can see. An eyeball is round, so gaze is not among them."""
LIDS = np.array([CHANNELS[channel].startswith("eye") for channel in TRACKED_CHANNELS])
"""(K,): the channels of the eyelids, which are about as thick as a sensor's noise."""

TYPICAL_WEIGHT = 0.6
"""The changes of normals and areas with an expression are linearised up to this weight."""

_FACE = (0.075, 0.115)  # metres from the nose tip at which the face begins to give way to ears and scalp, and ends
_SCALP_DENSITY = 0.25
_BEHIND_THE_EARS = 0.14  # metres behind the nose tip
_JAWLINE = (0.55, -0.105)  # the slope of a plane that parts head from neck, and its height under the nose tip
_CANDIDATES = 5  # random places for each sample that is kept
_NEIGHBOURS = 12
_SLOPE_RIDGE = 3e-5  # square metres


@dataclass(frozen=True, eq=False)
class SurfaceSamples:
    """P fixed places on the triangles of a face model."""

    model: FaceModel
    barycentric: Sparse
    """(P, N): from values at vertices to values at samples."""
    on_face: Floats
    """(P,): 1 on the face, falling to 0 on the scalp and ears, where hair may hide the skin."""
    nose: Floats
    """(3,): the tip of the mean face's nose."""

    def interpolate(self, fields: Floats) -> Floats:
        """(..., 3, P) from vectors (..., N, 3) at the vertices."""
        stacked = np.moveaxis(fields, -2, 0)
        sampled = (self.barycentric @ stacked.reshape(len(stacked), -1)).reshape(-1, *stacked.shape[1:])
        return np.ascontiguousarray(np.moveaxis(sampled, 0, -1), np.float32)

    def normals(self, vertices: Floats) -> Floats:
        """(3, P): the normals of a face (N, 3)."""
        normals = unit(self.barycentric @ vertex_normals(vertices, self.model.triangles))
        return np.ascontiguousarray(normals.T, np.float32)

    @cached_property
    def identity_basis(self) -> Floats:
        """(I, 3, P)"""
        return self.interpolate(self.model.identity_basis)

    @cached_property
    def normal_offsets(self) -> Floats:
        """(K, 3, P): how each channel changes the normals, which differs little between people."""
        face, shapes = self.model.neutral(), self.model.expressions()[TRACKED_CHANNELS]
        posed = np.array([self.normals(face + TYPICAL_WEIGHT * shape) for shape in shapes])
        return (posed - self.normals(face)) / np.float32(TYPICAL_WEIGHT)

    @cached_property
    def neighbours(self) -> Indices:
        """(P, k): the samples nearest to each, itself first."""
        points = self.barycentric @ self.model.neutral()
        return nearest_points(points, points, _NEIGHBOURS)[1]

    @cached_property
    def gradient(self) -> Sparse:
        """(3P, P): the surface gradient of a value at the samples, by a plane through each one's neighbours."""
        face = self.model.neutral()
        points, normals = self.barycentric @ face, self.normals(face).T
        around = self.neighbours
        alike = (np.einsum("pi,pki->pk", normals, normals[around]) > 0.5)[..., None]
        arms = points[around] - points[:, None]
        arms -= normals[:, None] * np.einsum("pi,pki->pk", normals, arms)[..., None]
        arms = alike * (arms - (alike * arms).sum(axis=1, keepdims=True) / alike.sum(axis=1, keepdims=True))
        fits = np.linalg.solve(arms.swapaxes(1, 2) @ arms + _SLOPE_RIDGE * np.eye(3), arms.swapaxes(1, 2))
        return weight_matrix(np.tile(around, (3, 1)), fits.swapaxes(0, 1).astype(np.float32), len(points))


def place_samples(model: FaceModel) -> SurfaceSamples:
    """Spread samples over the outer skin of the head, most densely on the face. The same model gives the same ones."""
    face, triangles = model.neutral(), model.triangles
    nose = face[face[:, 2].argmax()]
    x, y, z = (face[triangles].mean(axis=1) - nose).T
    on_face = smoothstep(np.sqrt(x**2 + y**2 + (0.8 * z) ** 2), *_FACE)
    slope, height = _JAWLINE
    allowed = model.outer[triangles].all(axis=1) & (y + slope * z > height) & (z > -_BEHIND_THE_EARS)
    density = _SCALP_DENSITY + (1 - _SCALP_DENSITY) * on_face
    chances = allowed * density * lengths(area_vectors(face, triangles))

    random = np.random.default_rng(0)
    chosen = random.choice(len(triangles), _CANDIDATES * COUNT, p=chances / chances.sum())
    shares = random.dirichlet([1, 1, 1], len(chosen))
    kept = _farthest_first(np.einsum("pk,pki->ip", shares, face[triangles[chosen]]), density[chosen])
    barycentric = weight_matrix(triangles[chosen[kept]], shares[kept], len(face))
    return SurfaceSamples(model, barycentric, on_face[chosen[kept]].astype(np.float32), nose)


def _farthest_first(places: Floats, density: Floats) -> list[int]:
    """`COUNT` of the places (3, C), each as far as can be from those before it."""
    places, density = np.ascontiguousarray(places, np.float32), density.astype(np.float32)
    squares = (places * places).sum(axis=0)
    room, kept = np.full(len(density), np.inf, np.float32), [0]
    while len(kept) < COUNT:
        np.minimum(room, (squares + squares[kept[-1]] - 2 * places[:, kept[-1]] @ places) * density, out=room)
        kept.append(int(room.argmax()))
    return kept
