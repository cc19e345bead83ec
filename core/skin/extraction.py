"""Finding the skin in a mesh: welding its seams, cutting the head from the body, and coarsening it."""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Indices, KeyedMesh, Mask
from ..errors import FaceDynamicsError
from ..geometry import surface
from ..geometry.surface import Sparse, components, lengths, relabel, selection, sides, smoothstep
from .head import Head
from .proxy import coarsen
from .skin import Skin
from .surface_binding import bind_to_skin

MOST_NODES = 7000
"""Denser skins are solved on a proxy. This many nodes solve fast enough to follow a brush."""

_HEAD_RADIUS = 1.15  # head widths from the centre

_RIM = 0.05  # metres beyond the head over which the skin's motion fades, so that a body is not torn from it

_WELD_AT_REST = 0.00005  # metres

_WELD_IN_KEYS = 0.0005  # metres; lips that touch at rest part by far more


def find_skin(mesh: KeyedMesh, head: Head, flesh: Mask | None = None, most_nodes: int = MOST_NODES) -> Skin:
    """The skin of the head, and of any other vertices that the animator marked as `flesh` (N,)."""
    count = len(mesh.points)
    welds = find_welds(mesh, head)
    twins = components(welds, count)
    first_twin = np.unique(twins, return_index=True)[1][twins]
    welded = relabel(mesh.triangles, first_twin)

    freedom = _freedom(mesh.points, head, flesh)
    welded = welded[(freedom[welded] > 0).any(axis=1)]
    chosen = _face_piece(mesh, welded, freedom if flesh is None else flesh.astype(float), head)
    vertices = np.flatnonzero(chosen)
    labels = np.where(chosen, np.cumsum(chosen) - 1, -1)
    triangles = relabel(welded, labels)
    spread = selection(labels[first_twin], len(vertices))
    if len(vertices) > most_nodes:
        nodes, representatives, weights = coarsen(mesh.points[vertices], triangles, most_nodes)
        vertices, triangles, spread = (vertices[representatives], relabel(triangles, nodes), Sparse(spread @ weights))

    skin = Skin(mesh, head, mesh.points[vertices], triangles, vertices, spread, freedom[vertices])
    if np.einsum("n,ni,ni->", skin.areas, skin.normals, skin.points - head.centre) < 0:
        skin = replace(skin, triangles=triangles[:, ::-1])
    loose = ~chosen[first_twin] & (freedom > 0)
    if loose.any():
        kept = np.where(loose, np.cumsum(loose) - 1, -1)
        rest = replace(
            mesh, points=mesh.points[loose], triangles=relabel(mesh.triangles, kept), shapes=mesh.shapes[:, loose]
        )
        spread = Sparse(spread + selection(kept, len(rest.points)) @ bind_to_skin(skin, rest, relabel(welds, kept)))
    return replace(skin, spread=surface.scale_rows(spread, freedom))


def find_welds(mesh: KeyedMesh, head: Head) -> Indices:
    """(W, 2): pairs of border vertices that coincide at rest and in every key."""
    border = np.flatnonzero(surface.on_border(mesh.triangles, len(mesh.points)))
    if not len(border):
        return np.empty((0, 2), int)
    places = mesh.points[border]
    distances, nearest = surface.nearest_points(places, places, 8, _WELD_AT_REST * head.metre)
    rows, columns = np.nonzero(np.isfinite(distances))
    pairs = border[np.column_stack([rows, nearest[rows, columns]])]
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    for shape in mesh.shapes:
        pairs = pairs[lengths(shape[pairs[:, 0]] - shape[pairs[:, 1]]) < _WELD_IN_KEYS * head.metre]
    return pairs


def _freedom(points: Floats, head: Head, flesh: Mask | None) -> Floats:
    beyond = lengths(points - head.centre) - _HEAD_RADIUS * head.width
    if flesh is not None and flesh.any():
        outside = beyond > 0
        to_flesh = surface.nearest_points(points[flesh], points[outside], 1, _RIM * head.metre)[0][:, 0]
        beyond[outside] = np.minimum(beyond[outside], to_flesh)
    return smoothstep(beyond / head.metre, 0, _RIM)


def _face_piece(mesh: KeyedMesh, triangles: Indices, wanted: Floats, head: Head) -> Mask:
    """(N,): the connected piece that is most like a face: large, finely made, and moved by the most keys."""
    labels = components(sides(triangles), len(mesh.points))
    areas = surface.vertex_areas(mesh.points, triangles)
    key_counts = sum(lengths(shape) > 0.001 * head.metre for shape in mesh.shapes) + 0.1
    weights = (wanted + 1e-3) * key_counts
    score = np.bincount(labels, areas * weights) ** 2 * np.bincount(labels, weights)
    if not score.any():
        raise FaceDynamicsError("The mesh has no surface around its head: it needs faces with some area.")
    return labels == np.argmax(score)
