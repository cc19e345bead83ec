"""Small modelling operations on arrays: lofts, joins and colours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from face_dynamics.core.arrays import Floats, Indices

MIRROR = np.array([-1, 1, 1])


class QuadMesh(NamedTuple):
    points: Floats
    """(N, 3)"""
    quads: Indices
    """(Q, 4)"""
    colours: Floats
    """(N, 3), linear RGB."""

    def mirrored(self) -> "QuadMesh":
        return QuadMesh(self.points * MIRROR, self.quads[:, ::-1], self.colours)


def join(surfaces: Sequence[QuadMesh]) -> QuadMesh:
    starts = np.cumsum([0, *(len(surface.points) for surface in surfaces[:-1])])
    return QuadMesh(
        np.concatenate([surface.points for surface in surfaces]),
        np.concatenate([surface.quads + start for surface, start in zip(surfaces, starts, strict=True)]),
        np.concatenate([surface.colours for surface in surfaces]),
    )


def bridge(rows: Indices) -> Indices:
    """The quads of a grid of vertices (..., R, S)."""
    corners = rows[..., :-1, :-1], rows[..., :-1, 1:], rows[..., 1:, 1:], rows[..., 1:, :-1]
    return np.stack(corners, axis=-1).reshape(-1, 4)


def capped_tube(rings: Indices) -> Indices:
    """The quads that join rings of vertices (R, S), S even, and close the last one."""
    return np.concatenate([bridge(np.hstack([rings, rings[:, :1]])), _cap(rings[-1])])


def loft(rings: Floats, colours: Floats) -> QuadMesh:
    """A closed surface through rings (R, S, 3), with its normals outward."""
    index = np.arange(rings.size // 3).reshape(rings.shape[:2])
    quads = np.concatenate([capped_tube(index), _cap(index[0])[:, ::-1]])
    points = rings.reshape(-1, 3)
    volume = np.linalg.det((points - points.mean(axis=0))[quads[:, :3]]).sum()
    return QuadMesh(
        points, quads if volume > 0 else quads[:, ::-1], np.broadcast_to(colours, rings.shape).reshape(-1, 3)
    )


def ball_rings(radius: float, polar: Floats, segments: int) -> Floats:
    """(R, S, 3): rings on a ball about the origin, at radians (R,) from -Y."""
    polar, around = polar[:, None], np.linspace(0, 2 * np.pi, segments, endpoint=False)
    axes = np.broadcast_arrays(np.sin(polar) * np.cos(around), -np.cos(polar), np.sin(polar) * np.sin(around))
    return radius * np.stack(axes, axis=-1)


def following(points: Floats, guides: Floats) -> Floats:
    """(N, G): takes offsets of the guides (G, 3) to those of points (N, 3) that share their affine motion."""
    return np.insert(points, 3, 1, axis=1) @ np.linalg.pinv(np.insert(guides, 3, 1, axis=1))


def _cap(ring: Indices) -> Indices:
    half = len(ring) // 2
    return bridge(np.stack([ring[:half], ring[: half - 1 : -1]]))


def linear(srgb: str) -> Floats:
    """Linear RGB from six hexadecimal digits of sRGB."""
    value = np.array(list(bytes.fromhex(srgb))) / 255
    return np.where(value < 0.04045, value / 12.92, ((value + 0.055) / 1.055) ** 2.4)


def paint(colours: Floats, srgb: str, opacity: Floats) -> Floats:
    """Colours (..., 3) under a coat of one colour, with opacity (...)."""
    return colours + opacity[..., None] * (linear(srgb) - colours)
