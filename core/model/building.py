"""Learning a face model from registered faces, by higher-order SVD (Sheng et al., supplement A.1).

The tensor of vertices x people x expressions is visited one channel at a time, and never held whole.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Mask
from ..channels import CHANNELS, INDEX
from ..geometry.raster import outer_vertices
from ..geometry.surface import lengths, smoothstep, vertex_areas
from .face_model import FaceModel, triangulated

NOSE_TIP = np.array([0, 0, 0.1])
IDENTITY_MODES = 80
VERTEX_MODES = 10  # for each channel
STILL = 5e-5  # metres; a channel leaves alone the vertices that it moves less than this, in the root mean square

_FACE = (0.1, 0.14)  # metres from the nose tip, over which the face ends
_OFF_THE_FACE = 0.05  # how much the skull, ears and neck count in choosing the modes
_NEGLIGIBLE = 1e-7  # a mode's share of the first one's variance


class Similarity(NamedTuple):
    """points @ matrix + shift"""

    matrix: Floats
    shift: Floats

    def apply(self, points: Floats) -> Floats:
        return points @ self.matrix + self.shift


def fit_similarity(points: Floats, targets: Floats, weights: Floats, scale: bool = True) -> Similarity:
    """Weighted Procrustes: the rotation and translation from points (N, 3) to targets, scaled to equal spread."""
    start, end = (weights @ cloud / weights.sum() for cloud in (points, targets))
    points, targets = points - start, targets - end
    left, _, right = np.linalg.svd((points.T * weights) @ targets)
    matrix = left * (1, 1, np.sign(np.linalg.det(left @ right))) @ right
    if scale:
        matrix *= np.sqrt((weights @ lengths(targets) ** 2) / (weights @ lengths(points) ** 2))
    return Similarity(matrix, end - start @ matrix)


def face_weights(points: Floats, triangles: Indices, outer: Mask) -> Floats:
    """(N,): the area of visible face that each vertex of a head stands for, in the head's space."""
    on_face = smoothstep(lengths(points - NOSE_TIP), *_FACE)
    return vertex_areas(points, triangles) * outer * on_face


def build_model(
    polygons: Indices,
    neutrals: Floats,
    channels: Sequence[str],
    offsets_of: Callable[[str], Floats],
    modes: int = IDENTITY_MODES,
) -> FaceModel:
    """A model of P people, whose neutrals (P, N, 3) are aligned and of one size, in the head's space.

    `offsets_of(channel)` gives everybody's offsets (P, N, 3) for one of `channels`, and is called twice for each.
    """
    people, count, _ = neutrals.shape
    mean, triangles = neutrals.mean(axis=0), triangulated(polygons)
    outer = outer_vertices(mean, triangles)
    # Distances are weighed by area, so that densely meshed ears and lids do not use up the modes.
    weights = face_weights(mean, triangles, outer) + _OFF_THE_FACE * vertex_areas(mean, triangles)
    root = np.sqrt(weights / weights.mean()).astype(np.float32)[:, None]

    moved = np.zeros((len(CHANNELS), count), bool)
    rest = (neutrals - mean) * root
    summed, gram = np.zeros_like(rest), np.zeros((people, people))
    for channel in channels:
        offsets = offsets_of(channel)
        moved[INDEX[channel]] = moving = np.einsum("pnd,pnd->n", offsets, offsets) > people * STILL**2
        varying = (offsets[:, moving] - offsets[:, moving].mean(axis=0)) * root[moving]
        summed[:, moving] += varying
        gram += _gram(varying, varying)
    present = np.flatnonzero(moved.any(axis=1))
    gram += (1 + len(present)) * _gram(rest, rest) + _gram(rest, summed) + _gram(summed, rest)

    # The constant vector is kept whole as the first factor. It carries the prior's mean, without which the
    # average person would have no expressions (A.2); the singular vectors of the people's differences follow.
    variances, factors = _principal(gram, min(modes, people - 1))
    factors = factors[:, variances > _NEGLIGIBLE * variances[0]]
    whitening = (factors.T / np.sqrt(people)).astype(np.float32)
    basis = np.tensordot(whitening, neutrals - mean, 1)

    rank = min(VERTEX_MODES, len(basis))
    mixing = np.zeros((len(basis), len(CHANNELS), rank), np.float32)
    slices = np.zeros((1 + len(present), 1 + rank, count, 3), np.float32)
    for row, index in enumerate(present, 1):
        moving = moved[index]
        offsets = offsets_of(CHANNELS[index])[:, moving]
        average = offsets.mean(axis=0)
        varying = np.tensordot(whitening, offsets - average, 1)
        _, mixing[:, index] = _principal(_gram(varying * root[moving], varying * root[moving]), rank)
        slices[row][:, moving] = [average, *np.tensordot(mixing[:, index].T, varying, 1)]
    packed = slices[1:].swapaxes(0, 1)[:, moved[present]]

    return FaceModel(
        polygons=polygons.astype(np.int32),
        outer=outer,
        mean=mean.astype(np.float32),
        identity_basis=basis.astype(np.float32),
        moved=moved,
        mean_offsets=np.ascontiguousarray(packed[0]),
        vertex_modes=np.ascontiguousarray(packed[1:]),
        mixing=mixing,
        identity_factors=np.column_stack([np.full(people, people**-0.5), factors]).astype(np.float32),
        expression_factors=_expression_factors(basis * root, slices * root, mixing[:, [0, *present]]),
    )


def _expression_factors(basis: Floats, slices: Floats, mixing: Floats) -> Floats:
    """U_exp, from the identity basis and each expression's mean offsets and vertex modes (E, 1 + R, N, 3)."""
    average = slices[:, 0] - slices[:, 0].mean(axis=0)
    gram = _gram(average, average)
    for mode, shares in zip(basis, mixing, strict=True):
        faces = mode + np.einsum("er,ernd->end", shares, slices[:, 1:])
        gram += _gram(faces, faces)
    return _principal(gram, len(gram))[1]


def _gram(first: Floats, second: Floats) -> Floats:
    """(A, B): the inner products of fields (A, N, 3) with fields (B, N, 3)."""
    return (first.reshape(len(first), -1) @ second.reshape(len(second), -1).T).astype(float)


def _principal(gram: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues and their vectors, as columns, each with its largest entry positive."""
    values, vectors = np.linalg.eigh(gram)
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    return values, vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))])
