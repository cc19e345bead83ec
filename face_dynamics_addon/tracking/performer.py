"""The performer's own fitted head, as an object with 52 shape keys that plays the take as it was tracked."""

from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats, Indices
from ...core.channels import CHANNELS
from ...core.geometry import rotations
from ...core.takes.rest import resting_pose
from ...core.takes.take import Take
from ..scene.animation import actions
from ..scene.bounds import world_box
from ..scene.mesh.shape_keys import write_key

_GAP = 0.2  # metres from the character's side to the middle of the head
_CROWN = 0.12  # metres from the head's origin to its top


def to_blender(vectors: Floats) -> Floats:
    """(..., 3): vectors of the head's space, with Z up and the face towards -Y."""
    return (vectors[..., [0, 2, 1]] * (1, -1, 1)).astype(np.float32)


def add_head(scene: Scene, beside: Object, name: str, points: Floats, shapes: Floats, polygons: Indices) -> Object:
    """A life-size head in a collection of its own, on an empty that stands beside the top of a character's mesh."""
    collection = bpy.data.collections.new(name)
    scene.collection.children.link(collection)
    stand = bpy.data.objects.new(f"{name} Stand", None)
    box = world_box(beside)
    stand.location = box[:, 0].max() + _GAP, box[:, 1].mean(), box[:, 2].max() - _CROWN
    stand.empty_display_size = 0.05

    mesh = bpy.data.meshes.new(f"{name} Head")
    mesh.from_pydata(to_blender(points).tolist(), [], polygons.tolist(), shade_flat=False)
    head = bpy.data.objects.new(mesh.name, mesh)
    head.parent, head.rotation_mode = stand, "QUATERNION"
    for obj in (stand, head):
        collection.objects.link(obj)
    for channel, shape in zip(CHANNELS, shapes, strict=True):
        write_key(head, channel, to_blender(shape), (0, 1))
    return head


def key_head(head: Object, take: Take, frames: Floats) -> None:
    """Key the take's tracked samples at frames (T,), with the pose relative to its resting one."""
    rotation, translation = resting_pose(take)
    frames, take, to_rest = frames[take.posed], take.rows(take.posed), rotations.inverse(rotation)
    relative = rotations.unflipped(rotations.multiply(to_rest, take.rotations))
    poses = {
        "rotation_quaternion": np.column_stack([relative[:, 3], to_blender(relative[:, :3])]),
        "location": to_blender(rotations.rotate(to_rest, take.translations - translation)),
    }
    bag = actions.new_bag(head, head.name)
    for path, values in poses.items():
        for index, column in enumerate(values.T):
            actions.write_curve(bag, path, frames, column, index, "Object Transforms")
    actions.play(head, bag)

    keys = cast(Any, head.data).shape_keys
    bag = actions.new_bag(keys, f"{head.name} Keys")
    for column in np.flatnonzero(take.measured):
        actions.write_curve(bag, actions.value_path(CHANNELS[column]), frames, take.weights[:, column])
    actions.play(keys, bag)
