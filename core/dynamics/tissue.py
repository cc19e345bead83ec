"""Tissue: the stiffness and mass of the skin, vertex by vertex.

For a displacement u, twice the stored energy is the integral over the skin of

    |u|^2 / softness + l^2 |grad u|^2 + b^4 |lap u|^2 + w (u.n + h div u)^2

that is: an anchor to the skull, stretch, bending, and a volume term that makes squeezed skin bulge.
Stiffness is in units of the softest anchor's; the animator's speed turns it into a frequency.
The constants below are tuning values of this model, not measured properties of tissue.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import SuperLU

from ..arrays import Floats, Indices
from ..geometry.surface import Sparse, area_vectors, corner_gradients, lengths, scale_rows, unit, weight_matrix
from ..geometry.surface_fields import cotangent_laplacian, factor_spd
from ..skin.skin import Skin


class Sheet(NamedTuple):
    """Lengths are in metres on a real head."""

    stretch: float = 0.017
    """l: how far a pull spreads."""
    bending: float = 0.005
    """b: rounds off the cusp under a narrow pull."""
    thickness: float = 0.006
    """h"""
    volume: float = 4.0
    """w"""


BONE = 0.005
"""The least softness."""
TYPICAL_STIFFNESS = 3.5
"""Stiffness over mass of a typical muscle: a dab of 25 mm radius in the softest flesh."""


@dataclass(frozen=True, eq=False)
class Tissue:
    skin: Skin
    softness: Floats
    """(n,): from 0 on bone to 1 in loose flesh."""
    density: Floats
    """(n,): 1 for ordinary flesh."""
    sheet: Sheet = field(default_factory=Sheet)

    @cached_property
    def masses(self) -> Floats:
        """(n,)"""
        return self.skin.areas * self.density

    @cached_property
    def stiffness(self) -> Sparse:
        """(3n, 3n), symmetric and positive definite; x, y and z of a node are adjacent."""
        skin, metre = self.skin, self.skin.head.metre
        laplacian, anchor = self._laplacian, sparse.diags_array(self._anchors)
        bending = laplacian @ scale_rows(laplacian, 1 / skin.areas)
        sheet = anchor + (self.sheet.stretch * metre) ** 2 * laplacian + (self.sheet.bending * metre) ** 4 * bending
        swelling = _swelling(skin, self.sheet.thickness * metre)
        return Sparse(sparse.kron(sheet, sparse.eye_array(3)) + self.sheet.volume * (swelling.T @ swelling))

    @cached_property
    def strains(self) -> tuple[Sparse, Indices]:
        """Rows (S, n), and the node (S,) that each belongs to.

        Over a node's rows, |row @ u|^2 sums to its area times |u|^2 / softness + l^2 |grad u|^2.
        """
        count, edges = len(self.softness), self._laplacian.tocoo()
        pairs = np.column_stack([edges.row, edges.col])
        # The diagonal's pairs join a node to itself, and stand for its anchor.
        springs = (
            np.where(edges.row == edges.col, 0, -edges.data / 2) * (self.sheet.stretch * self.skin.head.metre) ** 2
        )
        anchors = np.where(edges.row == edges.col, self._anchors[edges.row], 0)
        return weight_matrix(pairs, np.sqrt([springs + anchors, springs]).T * (1, -1), count), edges.row

    @cached_property
    def _anchors(self) -> Floats:
        return self.skin.areas / np.maximum(self.softness * self.skin.freedom, BONE)

    @cached_property
    def _laplacian(self) -> Sparse:
        return cotangent_laplacian(self.skin.points, self.skin.triangles)

    @cached_property
    def factors(self) -> "SuperLU[np.float64]":
        return factor_spd(self.stiffness)

    def displace(self, forces: Floats) -> Floats:
        """The static displacement (..., n, 3) under forces (..., n, 3) on the nodes: K u = f."""
        columns = np.asarray(forces, float).reshape(-1, 3 * len(self.softness)).T
        return self.factors.solve(columns).T.reshape(forces.shape)

    def respond(self, density: Floats) -> Floats:
        """The static displacement (..., n, 3) under a force per area, which does not depend on the tessellation."""
        return self.displace(density * self.skin.areas[:, None])

    def energy_density(self, displacement: Floats) -> Floats:
        """(n,): |u|^2 / softness + l^2 |grad u|^2 for a displacement (n, 3)."""
        rows, nodes = self.strains
        return np.bincount(nodes, lengths(rows @ displacement) ** 2) / self.skin.areas

    def project(self, shapes: Floats) -> tuple[Floats, Floats]:
        """The mass and stiffness (K, K) of shapes (K, n, 3): M = sum m_i B_i^T B_i, and K = B^T K_mesh B."""
        flat = shapes.reshape(len(shapes), 3 * len(self.softness))
        return generalised_mass(shapes, self.masses), flat @ (self.stiffness @ flat.T)


def generalised_mass(shapes: Floats, masses: Floats) -> Floats:
    """M = sum m_i B_i^T B_i, for shapes (K, n, 3) and masses (n,)."""
    return generalised_force(shapes, shapes * masses[:, None])


def generalised_force(shapes: Floats, forces: Floats) -> Floats:
    """Q = sum B_i^T f_i, (..., K), for shapes (K, n, 3) and forces (..., n, 3)."""
    return np.tensordot(forces, shapes, axes=([-2, -1], [1, 2]))


def _swelling(skin: Skin, thickness: float) -> Sparse:
    """(t, 3n): u.n + h div u on each triangle, times the root of its area."""
    corner = skin.points[skin.triangles]
    vectors = area_vectors(skin.points, skin.triangles)
    areas, normals = lengths(vectors), unit(vectors)[:, None]
    longest = lengths(corner - np.roll(corner, 1, axis=1)).max(axis=1)
    gradients = corner_gradients(skin.points, skin.triangles, 0.02 * longest**2 + 1e-30)  # A sliver's are huge.
    entries = (normals / 3 + thickness * gradients) * np.sqrt(areas)[:, None, None]
    columns = 3 * skin.triangles[..., None] + np.arange(3)
    return weight_matrix(columns.reshape(-1, 9), entries, 3 * len(skin.points))
