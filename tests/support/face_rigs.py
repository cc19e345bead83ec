"""Rigs for the sample head and others that have no names to go by: face bones, numbered keys, and control boards."""

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from support.driven import drive
from support.rigs import world_points


def number_keys(names=None):
    """Give the keys, or these, shuffled numbers for names on every mesh. Returns the former name of each."""
    keys = [key for each in bpy.data.shape_keys for key in each.key_blocks[1:] if not names or key.name in names]
    former = np.random.default_rng(0).permutation(sorted({key.name for key in keys})).tolist()
    for key in keys:
        key.name = f"shape{former.index(key.name)}"
    return {f"shape{number}": name for number, name in enumerate(former)}


def add_control_board(face, travel=0.04):
    """An armature of its own beside the face, with a bone for each key, which drives it on every mesh."""
    board = bpy.data.objects.new("Board", bpy.data.armatures.new("Board"))
    bpy.context.collection.objects.link(board)
    board.location = 0.5, 0, world_points(face)[:, 2].mean()
    keys = [key for each in bpy.data.shape_keys for key in each.key_blocks[1:]]
    bones = {name: f"slider.{number:03}" for number, name in enumerate(dict.fromkeys(key.name for key in keys))}
    bpy.context.view_layer.objects.active = board
    bpy.ops.object.mode_set(mode="EDIT")
    for number, name in enumerate(bones.values()):
        bone = board.data.edit_bones.new(name)
        bone.head, bone.tail = (0.01 * number, 0, 0), (0.01 * number, 0, 0.01)
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.view_layer.objects.active = face
    for key in keys:
        key.driver_remove("value")
        drive(key, "value", f"a / {travel}", (board.pose.bones[bones[key.name]], "LOC_Y"))
    return board


def skin_to_bones(figure, bones):
    """Replace a `Figure`'s keys by bones under its head, each of which carries the skin that some keys moved.

    `bones` gives each bone's keys and its pivot: a place, a bone, or None for the middle of that skin.
    Returns the face's keys' offsets (N, 3).
    """
    shapes, weights, points = {}, {}, world_points(figure.face)
    for obj in figure.meshes:
        blocks = obj.data.shape_keys.key_blocks if obj.data.shape_keys else []
        places = {key.name: np.array([point.co for point in key.points]) for key in blocks}
        shapes[obj] = {name: each - places[blocks[0].name] for name, each in places.items()}
        obj.shape_key_clear()
    for bone, (keys, _) in bones.items():
        moved = {
            obj: np.linalg.norm(sum(own.get(key, np.zeros((1, 3))) for key in keys), axis=1)
            for obj, own in shapes.items()
        }
        weights[bone] = {obj: np.minimum(1.3 * each / moved[figure.face].max(), 1) for obj, each in moved.items()}

    def add(edit_bones):
        for name, (_, pivot) in bones.items():
            bone = edit_bones.new(name)
            middle = np.average(points, 0, weights[name][figure.face] ** 2)
            bone.head = edit_bones[pivot].head if isinstance(pivot, str) else pivot or middle
            bone.tail, bone.parent = bone.head + Vector((0, 0, 0.01)), edit_bones["head"]

    figure.edit(add)
    for obj in figure.meshes:
        total = np.max(np.broadcast_arrays(*(each[obj] for each in weights.values())), axis=0)
        for name in bones:
            group = obj.vertex_groups.new(name=name)
            for vertex in np.flatnonzero(weights[name][obj] > 0.01).tolist():
                group.add([vertex], weights[name][obj][vertex], "REPLACE")
        for vertex in np.flatnonzero(total > 0.01).tolist():
            obj.vertex_groups["head"].add([vertex], max(1 - total[vertex], 0), "REPLACE")
    return shapes[figure.face]


def opening(points, triangles, middle, half_width=0.01):
    """Metres: the tallest opening through which level rays from -Y reach the depth of an eyeball's `middle` (3,)."""
    surface, step = BVHTree.FromPolygons(points.tolist(), triangles.tolist()), 0.0001
    tallest = 0
    for x in np.linspace(-half_width, half_width, 13):
        starts = (np.add(middle, (x, -0.05, z)) for z in np.arange(-0.008, 0.008, step))
        tallest = max(tallest, sum(surface.ray_cast(start, (0, 1, 0), 0.048)[0] is None for start in starts))
    return tallest * step
