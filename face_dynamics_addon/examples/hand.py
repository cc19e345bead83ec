"""A gloved right hand of life size, as a prop. Its fingers point along Y, and its palm faces -Z."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Collection, Object
from mathutils import Matrix, Vector
from scipy.spatial import ConvexHull

from ...core.arrays import Floats, Indices
from ...core.geometry.surface import unit
from ..scene.node_trees import new_material

Ball = tuple[Vector, float]
"""A centre and a radius, in millimetres from the wrist."""

GLOVE = (0.16, 0.42, 0.72, 1.0)
_VOXEL = 0.003  # metres

# From the index to the little finger: its knuckle, its splay in degrees, its length and its radius.
_FINGERS = (
    ((-27, 88, 0), 5, 82, 9.8),
    ((-8, 92, 2), 0, 90, 10),
    ((11, 88, 1), -5, 84, 9.5),
    ((28, 80, -2), -13, 66, 8.6),
)
_PHALANGES = (0.48, 0.3, 0.22)  # shares of a finger's length
_STRAIGHT, _CURLED = (2, 4, 3), (75, 95, 45)  # degrees at each joint
_OPEN_THUMB = ((-16, 18, 0), (-38, 44, 0), (-47, 70, 2), (-52, 92, 4))
_TUCKED_THUMB = ((-16, 18, -3), (-38, 46, -14), (-36, 72, -30), (-20, 86, -42))
_THUMB_RADII = (17, 13, 10.5, 9)
_PAD = (-6, 104, -10)  # where an open hand strikes


def add_hand(collection: Collection, pointing: bool) -> Object:
    """Add a collider whose origin is the tip of its index finger or, if it is open, the base of its fingers."""
    points, triangles = _hulls(list(_parts(pointing)))
    tip, radius = _finger(0, _STRAIGHT)[-1]
    origin = tip + Vector((0, radius, 0)) if pointing else Vector(_PAD)
    rough = bpy.data.meshes.new("Hand")
    rough.from_pydata(((np.array(points) - origin[:]) / 1000).tolist(), [], np.array(triangles).tolist())

    hand = bpy.data.objects.new("Hand", rough)
    collection.objects.link(hand)
    cast(Any, hand.modifiers.new("Remesh", "REMESH")).voxel_size = _VOXEL
    cast(Any, hand.modifiers.new("Smooth", "SMOOTH")).iterations = 5
    hand.data = mesh = bpy.data.meshes.new_from_object(hand.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    bpy.data.meshes.remove(rough)
    mesh.name = "Hand"
    mesh.shade_smooth()
    mesh.materials.clear()
    mesh.materials.append(new_material("Glove", GLOVE, {"Base Color": GLOVE, "Roughness": 0.45})[0])
    hand.modifiers.clear()
    hand.modifiers.new("Collision", "COLLISION")
    return hand


def _parts(pointing: bool) -> Iterator[Sequence[Ball]]:
    """Groups of balls, whose convex hulls together make the hand."""
    fingers = [_finger(index, _CURLED if pointing and index else _STRAIGHT) for index in range(len(_FINGERS))]
    thumb = list(zip(map(Vector, _TUCKED_THUMB if pointing else _OPEN_THUMB), _THUMB_RADII, strict=True))
    wrist, arm = ([(Vector((x, y, 2)), radius) for x in (-10, 10)] for y, radius in ((0, 17), (-70, 21)))
    yield [*wrist, (Vector((22, 30, -1)), 15), *((finger[0][0], 12.5) for finger in fingers)]
    yield [*thumb[:2], (Vector((-22, 66, 0)), 10)]
    yield wrist + arm
    for digit in (thumb, *fingers):
        yield from pairwise(digit)


def _finger(index: int, bends: Sequence[float]) -> list[Ball]:
    """Its joints, from the knuckle to the tip."""
    knuckle, splay, length, radius = _FINGERS[index]
    joints = [(Vector(knuckle), float(radius))]
    turn = Matrix.Rotation(math.radians(splay if bends == _STRAIGHT else 0), 3, "Z")
    for share, bend in zip(_PHALANGES, bends, strict=True):
        turn @= Matrix.Rotation(math.radians(-bend), 3, "X")
        joints.append((joints[-1][0] + turn @ Vector((0, share * length, 0)), 0.94 * joints[-1][1]))
    return joints


def _hulls(parts: Sequence[Sequence[Ball]]) -> tuple[list[Floats], list[Indices]]:
    """The points and the triangles of the parts' convex hulls, which overlap."""
    sphere = unit(np.array([way for way in np.ndindex(7, 7, 7) if {0, 6} & set(way)]) - 3.0)
    points: list[Floats] = []
    triangles: list[Indices] = []
    for balls in parts:
        hull = ConvexHull(np.concatenate([np.array(centre) + radius * sphere for centre, radius in balls]))
        triangles.extend(hull.simplices + len(points))
        points.extend(hull.points)
    return points, triangles
