"""A picture of the standard subject in an expression, coloured by the force on its skin."""

from functools import cache

import numpy as np

from ..arrays import Floats, KeyedMesh
from ..channels import CHANNELS
from ..geometry.camera import Camera
from ..geometry.raster import paint
from ..geometry.surface import lengths, smoothstep, vertex_normals
from ..model.face_model import triangulated
from ..sample_head import read_head
from .forces import heat_colours, muscle_forces
from .subject import standard_subject

_DISTANCE = 1.0  # metres from the camera
_HEIGHT = 0.225  # metres that the picture spans
_TO_CAMERA = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])
_LIGHT = np.array([-0.3, -0.45, -0.84])
_AMBIENT = 0.42
_CLAY = 0.84
_FAINT = 0.3  # The share of the greatest force below which the clay shows through.


def skin_forces(activations: Floats) -> Floats:
    """(P, n, 3): the force per area on each node of the sample head's skin, for activations (P, 52); NaN is 0."""
    subject = standard_subject()
    return muscle_forces(subject.tissue, np.tensordot(np.nan_to_num(activations), subject.shapes, 1))


def portrait(weights: Floats, forces: Floats, most: float, size: tuple[int, int]) -> Floats:
    """(rows, columns, 4): RGBA from 0 to 1, of weights (52,) under forces (n, 3), of which `most` is the hottest."""
    (head, greys), skin = _whole_head(), standard_subject().tissue.skin
    points = (head.points + np.tensordot(np.nan_to_num(weights), head.shapes, 1) - skin.head.centre) @ _TO_CAMERA
    points[:, 2] += _DISTANCE
    shares = (skin.spread @ lengths(forces) / most)[:, None]
    tint = smoothstep(shares, _FAINT, 0)
    colours = greys[:, None].repeat(3, axis=1)
    colours[: len(shares)] = _CLAY * (1 - tint) + tint * heat_colours(shares[:, 0])
    light = _AMBIENT + (1 - _AMBIENT) * np.maximum(vertex_normals(points, head.triangles) @ _LIGHT, 0)
    width, height = size
    focal = height * _DISTANCE / _HEIGHT
    camera = Camera(focal, focal, width / 2, height / 2)
    lit = np.column_stack([colours * light[:, None], np.ones(len(points))])
    return np.nan_to_num(paint(points, head.triangles, lit, camera, (height, width))).clip(0, 1)


@cache
def _whole_head() -> tuple[KeyedMesh, Floats]:
    """The face, then its eyes, teeth and brows, as one mesh, with each vertex's shade of grey."""
    parts = read_head().parts
    starts = np.cumsum([0, *(len(part.points) for part in parts[:-1])])
    mesh = KeyedMesh(
        np.vstack([part.points for part in parts]).astype(float),
        np.vstack([triangulated(part.quads) + start for part, start in zip(parts, starts, strict=True)]),
        CHANNELS,
        np.hstack([[part.keys.get(channel, 0 * part.points) for channel in CHANNELS] for part in parts]),
    )
    return mesh, np.sqrt(np.concatenate([part.colours.mean(axis=1) for part in parts]))
