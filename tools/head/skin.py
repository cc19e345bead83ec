"""The face mesh: cut from the body at the foot of the neck, closed, coloured and weighted."""

import numpy as np

from face_dynamics.core.arrays import Floats, Indices
from face_dynamics.core.geometry.surface import components, smoothstep
from face_dynamics.core.sample_head import SampleMaterial, SampleMesh

from .figure import Figure, make_part
from .hair import brow_cover
from .modelling import QuadMesh, capped_tube, linear, paint

SKIN, SKIN_IN_SOLID_VIEW = "cf9c80", "f4c0a4"  # Solid view is lit dimly
THROAT = (0, -33, -8)  # the cut follows the edge loop through the vertex nearest to this
RIM = ((1.02, 4), (1.015, 5.2), (0.99, 6), (0.95, 6))  # rings under the cut: scale, and depth below it


def model_skin(figure: Figure) -> SampleMesh:
    mesh = figure.assets.mesh
    loop = _neck_loop(figure)
    kept = _quads_above(figure, loop)
    used, quads = np.unique(mesh.quads[kept], return_inverse=True)
    points, quads, loop = figure.points[used], quads.reshape(-1, 4), np.searchsorted(used, loop)
    if (loop[0], loop[1]) in set(zip(quads.flat, np.roll(quads, -1, axis=1).flat, strict=True)):
        loop = loop[::-1]  # so that the base's normals agree with the neck's

    rim = _rim(points[loop])
    base = capped_tube(np.vstack([loop, len(points) + np.arange(len(rim)).reshape(len(RIM), -1)]))
    source = np.concatenate([used, np.tile(used[loop], len(RIM))])  # the figure's vertex that each one takes after
    points = np.concatenate([points, rim])
    uv_of = np.zeros((len(mesh.points), 2))
    uv_of[mesh.quads[kept]] = mesh.uvs[kept]

    on_head = smoothstep(points[:, 2] - 0.5 * points[:, 1], 70, 22).round(2)  # rises across the line of the jaw
    return make_part(
        "Face",
        QuadMesh(points, np.concatenate([quads, base]), _complexion(figure)[source]),
        {name: offsets[source] for name, offsets in figure.keys.items()},
        [SampleMaterial("Skin", linear(SKIN_IN_SOLID_VIEW).tolist(), roughness=0.48, specular=0.35)],
        weights={"neck": 1 - on_head, "head": on_head},
        uvs=np.concatenate([mesh.uvs[kept], uv_of[source[base]]]),
    )


def _neck_loop(figure: Figure) -> Indices:
    """The vertices of the edge loop around the neck, in order."""
    quads, body = figure.quads_of("body"), figure.assets.group("body")

    def neighbours(vertex: int) -> set[int]:
        rows, corners = np.nonzero(quads == vertex)
        return set(quads[rows, (corners + 1) % 4])

    start = body[np.linalg.norm(figure.points[body] - THROAT, axis=1).argmin()]
    loop = [start, max(neighbours(start), key=lambda vertex: figure.points[vertex, 0])]
    while loop[-1] != start:
        beside = quads[np.isin(quads, loop[-2:]).sum(axis=1) == 2]
        (ahead,) = neighbours(loop[-1]) - set(beside.flat)
        loop.append(ahead)
    return np.array(loop[:-1])


def _quads_above(figure: Figure, loop: Indices) -> Indices:
    quads, body = figure.assets.mesh.quads, figure.assets.group("body")
    edges = np.stack([quads, np.roll(quads, -1, axis=1)], axis=-1).reshape(-1, 2)
    edges = edges[~np.isin(edges, loop).any(axis=1)]
    island = components(edges, len(figure.points))
    crown = body[figure.points[body, 2].argmax()]
    return np.flatnonzero((island[quads] == island[crown]).any(axis=1))


def _rim(loop: Floats) -> Floats:
    """The points of a flat, bevelled base under the neck's last loop."""
    centre = loop.mean(axis=0)
    up = np.linalg.svd(loop - centre)[2][-1]
    up *= np.sign(up[2])
    heights = (loop - centre) @ up
    outline = loop - centre - np.outer(heights, up)
    return np.concatenate([centre + scale * outline + (heights.min() - depth) * up for scale, depth in RIM])


def _complexion(figure: Figure) -> Floats:
    points, mask = figure.points, figure.assets.mask
    left = np.column_stack([np.abs(points[:, 0]), points[:, 1:]])

    def spot(centre: Floats | tuple[float, float, float], radius: float) -> Floats:
        return smoothstep(np.linalg.norm(left - centre, axis=1), 0, radius)

    colours = np.tile(linear(SKIN), (len(points), 1))
    colours = paint(colours, "d8ac8e", 0.6 * spot((0, -105, 205), 60))  # forehead
    colours = paint(colours, "cb7a6c", 0.55 * spot((44, -94, 124), 36))  # cheeks
    colours = paint(colours, "cb7a6c", 0.45 * spot((0, -126, 122), 24))  # nose
    colours = paint(colours, "cb7a6c", 0.25 * spot((0, -110, 58), 24))  # chin
    colours = paint(colours, "cb7a6c", 0.5 * mask("ears"))
    colours = paint(colours, "9c6c5e", 0.6 * spot((29, -97, 162), 22))  # eye sockets
    colours = paint(colours, "845045", 0.6 * mask("eyelids") ** 3)
    colours = paint(colours, "c4706c", smoothstep(np.linalg.norm(left - figure.joint("l-eye"), axis=1), 15.2, 16.4))
    colours = paint(colours, "5a3c2e", 0.6 * brow_cover(left))
    colours = paint(colours, "b25c58", 0.9 * mask("lips"))
    return paint(colours, "7a2f33", mask("inside-mouth"))
