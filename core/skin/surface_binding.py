"""Binding lashes, brows and beards to the skin, so that they move with it. Eyeballs, teeth and glasses stay."""

import numpy as np

from ..arrays import Floats, Indices, KeyedMesh, Mask
from ..geometry import surface
from ..geometry.surface import Sparse, components, lengths, sides, smoothstep, unit
from .roles import Part
from .skin import Skin

# Metres on a real head.
_LYING_ON = 0.007  # The mean height of a brow or a lash above the skin is less.
_FALLOFF_HEIGHTS = (0.015, 0.04)  # A binding fades out between these heights above the skin.
_BURIED = 0.005  # The mean depth of teeth and eyeballs under the outer skin is more.
_SEWN = 0.0002  # A body or a scalp that shares a seam with the face is this close to it.
_EYEBALL_RADIUS = (0.007, 0.04)
_DECISIVE_MOTION = 0.003  # Unless some key moves the skin beside a piece this far, the keys cannot decide its binding.
_LEAST_MOTION = 0.0005  # A key that moves a piece less than this says nothing about it.


def bind_to_skin(skin: Skin, other: KeyedMesh, welds: Indices) -> Sparse:
    """(N, n): maps displacements of the skin's nodes to the vertices of `other` that lie on it.

    `other` is in the skin's space. Each connected piece of it, with the
    vertex pairs `welds` joined, is bound or not as a whole. The rig's keys decide, if they move the piece;
    otherwise its shape and place do.
    """
    metre, count = skin.head.metre, len(other.points)
    distances, nearest = surface.nearest_points(skin.points, other.points, 4)
    closeness = (distances + 0.1 * _SEWN * metre) ** -2
    closeness /= closeness.sum(axis=1, keepdims=True)
    weights = surface.weight_matrix(nearest, closeness, len(skin.points))

    labels = components(np.vstack([sides(other.triangles), welds]), count)
    members = Sparse(surface.selection(labels, int(labels.max()) + 1).T)
    mean = surface.scale_rows(members, 1 / members.sum(axis=1))
    height = np.abs(np.einsum("ni,ni->n", other.points - skin.points[nearest[:, 0]], skin.normals[nearest[:, 0]]))
    height = np.maximum(height, distances[:, 0] - np.sqrt(skin.areas[nearest[:, 0]]))

    outside = mean @ _depth(skin, other.points) < _BURIED * metre
    lying = (mean @ height < _LYING_ON * metre) & outside & ~_eyeballs(other, labels, mean, metre)
    seam = (distances[:, 0] < _SEWN * metre) & surface.on_border(other.triangles, count)
    sewn = (members @ seam.astype(float) >= 3) & outside
    keyed, following = _key_votes(skin, other, weights, mean)
    bound = np.where(keyed, following, lying | sewn)
    binding = surface.scale_rows(weights, bound[labels] * smoothstep(height / metre, *_FALLOFF_HEIGHTS))
    binding.eliminate_zeros()
    return binding


def _key_votes(skin: Skin, other: KeyedMesh, weights: Sparse, mean: Sparse) -> tuple[Mask, Mask]:
    """Per piece: whether the keys can tell, and whether it goes with most of what they do to the skin nearby."""
    least_square = (_LEAST_MOTION * skin.head.metre) ** 2
    keyed, tested, fleshy = np.zeros((3, mean.shape[0]), bool)
    votes = np.zeros(mean.shape[0])
    own = dict(zip(other.names, other.shapes, strict=True))
    for name, part, shape in zip(skin.mesh.names, skin.key_parts, skin.mesh.shapes, strict=True):
        beneath = weights @ shape[skin.vertices]
        moved, along = mean @ lengths(beneath) ** 2, np.zeros(len(votes))
        if name in own:
            along = mean @ np.einsum("ni,ni->n", own[name], beneath)
            moves = mean @ lengths(own[name]) ** 2 > least_square
            keyed |= moves & (part is not Part.UNKNOWN)
            fleshy |= moves & (part is Part.FLESH)
        if part not in (Part.JAW, Part.GAZE):  # Teeth go with the jaw, and eyeballs with the gaze.
            votes += (moved > least_square) * np.sqrt(moved) * np.where(along > 0.25 * moved, 1, -1)
            tested |= moved > (_DECISIVE_MOTION * skin.head.metre) ** 2
    following = votes > 0
    return keyed & tested & (following | ~fleshy), following  # Cartoon brows slide over skin that stays still.


def _depth(skin: Skin, points: Floats) -> Floats:
    """(N,): how far each point lies under the outermost skin, as seen from where the skin's normals meet."""
    head = skin.head
    weights = skin.areas * smoothstep(lengths(skin.points - head.centre), 0.5 * head.width, head.width)
    across = (np.eye(3) - skin.normals[:, :, None] * skin.normals[:, None]) * weights[:, None, None]
    shift = np.linalg.lstsq(across.sum(axis=0), np.einsum("nij,nj->i", across, skin.points - head.centre), 0.01)[0]
    arms, rays = skin.points - head.centre - shift, points - head.centre - shift
    outward = np.einsum("ni,ni->n", unit(arms), skin.normals) > 0.2
    if not outward.any():
        return np.zeros(len(points))
    arms, normals = arms[outward], skin.normals[outward]
    _, around = surface.nearest_points(unit(arms), unit(rays), 6)
    return np.einsum("nki,nki->nk", arms[around] - rays[:, None], normals[around]).max(axis=1)


def _eyeballs(mesh: KeyedMesh, labels: Indices, mean: Sparse, metre: float) -> Mask:
    """Per piece: whether it is a good part of a small sphere, on which a place is the centre plus r normals."""
    normals = surface.vertex_normals(mesh.points, mesh.triangles)
    arms, normal_offsets = (values - (mean @ values)[labels] for values in (mesh.points, normals))
    spread, turning = mean @ lengths(arms) ** 2, mean @ lengths(normal_offsets) ** 2
    together = np.abs(mean @ np.einsum("ni,ni->n", arms, normal_offsets))
    radius = together / np.maximum(turning, 1e-12)
    area = np.bincount(labels, surface.vertex_areas(mesh.points, mesh.triangles))
    least, most = _EYEBALL_RADIUS
    is_round = together**2 > 0.8 * spread * turning
    return is_round & (area > 2 * radius**2) & (least < radius / metre) & (radius / metre < most)
