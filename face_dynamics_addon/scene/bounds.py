"""Where objects are in relation to one another, by their bounding boxes. It is quick enough for a panel."""

import numpy as np
from bpy.types import Object
from mathutils import Vector

from ...core.arrays import Floats
from ...core.geometry.orientation import transform_points

# Lengths are shares of the diagonal of the outer box.
_MARGIN = 0.03  # Lashes, brows and glasses stand out of a head's box by this much.
_SMALL = 0.6  # Teeth, eyes and brows are smaller than this.
_LONGEST_HAIR = 3.0
_HIGHEST_HAT = 0.5  # above the crown
_SCALP = 0.15  # Hair and hats reach to within this of the crown.
_FIGURE = 3.5  # A mesh that is this many times as tall as it is deep has a body, and its head is at the top.


def middle(obj: Object) -> Vector:
    """The middle of the object's box, in the world."""
    return obj.matrix_world @ ((Vector(obj.bound_box[0]) + Vector(obj.bound_box[6])) / 2)


def overlap(first: Object, second: Object) -> bool:
    """Whether the middle of either object's box lies in the other's."""

    def holds(outer: Object, inner: Object) -> bool:
        place = outer.matrix_world.inverted_safe() @ middle(inner)
        return all(outer.bound_box[0][axis] <= place[axis] <= outer.bound_box[6][axis] for axis in range(3))

    return holds(first, second) or holds(second, first)


def lies_in(obj: Object, other: Object) -> bool:
    """Whether the object is small, and wholly in the other's box."""
    inner, outer = world_box(obj), world_box(other)
    return _diagonal(inner) < _SMALL * _diagonal(outer) and _holds(outer, inner)


def is_on_head(obj: Object, face: Object, reaching: bool = False) -> bool:
    """Whether the object is in the face's head, as teeth are, or over it, as hair and hats are.

    If `reaching`, as for a ponytail, it need only touch the head.
    """
    if (middle(obj) - middle(face)).length > _LONGEST_HAIR * face.dimensions.length:
        return False
    box, head = world_box(obj), _head_box(face)
    size, crown = _diagonal(head), head[1, 2]
    touches = (box[0] < head[1] + _MARGIN * size).all() and (head[0] - _MARGIN * size < box[1]).all()
    if not touches or _diagonal(box) > _LONGEST_HAIR * size or box[1, 2] > crown + _HIGHEST_HAT * size:
        return False
    if reaching or (_diagonal(box) < size and _holds(head, box.mean(axis=0))):
        return True
    over = (box[0] <= head.mean(axis=0))[:2].all() and (head.mean(axis=0) <= box[1])[:2].all()
    return bool(over and box[1, 2] > crown - _SCALP * size)


def world_box(obj: Object) -> Floats:
    """(2, 3): the least and greatest corner in the world."""
    corners = transform_points(np.array(obj.bound_box), np.array(obj.matrix_world))
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def _head_box(face: Object) -> Floats:
    box = world_box(face)
    sides = box[1] - box[0]
    if sides[2] <= _FIGURE * (depth := sides[:2].min()):
        return box
    return np.asarray(np.append(box.mean(axis=0)[:2], box[1, 2]) + depth * np.array([[-0.5, -0.5, -1], [0.5, 0.5, 0]]))


def _diagonal(box: Floats) -> float:
    return float(np.linalg.norm(box[1] - box[0]))


def _holds(box: Floats, places: Floats) -> bool:
    margin = _MARGIN * _diagonal(box)
    return bool(((box[0] - margin < places) & (places < box[1] + margin)).all())
