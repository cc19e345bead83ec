"""The skin: the one connected surface of a face that the tissue is solved on.

Real meshes are split at seams, hold whole bodies, and carry teeth and lashes. The skin is welded, cut
down to the head, and coarsened if dense; `Skin.spread` takes a result back to every vertex of the mesh.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats, Indices, KeyedMesh
from ..geometry.surface import Sparse, edge_lengths, vertex_areas, vertex_normals
from .head import Head
from .roles import Part, key_part


@dataclass(frozen=True, eq=False)
class Skin:
    """A surface of n nodes, in the space and units of its mesh of N vertices."""

    mesh: KeyedMesh
    head: Head
    points: Floats
    """(n, 3)"""
    triangles: Indices
    """(t, 3), wound to face outward."""
    vertices: Indices
    """(n,): the mesh vertex that each node sits on."""
    spread: Sparse
    """(N, n): from nodes to mesh vertices, including seam twins and pieces bound to the skin."""
    freedom: Floats
    """(n,): 1 on the head, falling to 0 where the skin was cut from a body."""

    @cached_property
    def key_parts(self) -> list[Part]:
        """The part of the face that each of the mesh's keys is named for."""
        return [key_part(name, self.mesh.former_names) for name in self.mesh.names]

    @cached_property
    def areas(self) -> Floats:
        """(n,), never zero."""
        areas = vertex_areas(self.points, self.triangles)
        return np.maximum(areas, 1e-3 * float(areas.mean()))

    @cached_property
    def normals(self) -> Floats:
        """(n, 3)"""
        return vertex_normals(self.points, self.triangles)

    @cached_property
    def edges(self) -> Sparse:
        """(n, n): the length of each edge."""
        return edge_lengths(self.points, self.triangles)
