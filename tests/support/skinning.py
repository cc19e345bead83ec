"""Turning a key of the sample head into a bone that does about the same."""

import bpy
import numpy as np

from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import read_offsets

HINGE = (0, -0.02, 0.125)


def add_bones(face, places):
    """Bones under the head's, along +Y so that their axes are the armature's. `places` has the head of each."""
    rig = face.find_armature()
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for name, place in places.items():
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.parent = place, np.add(place, (0, 0.02, 0)), rig.data.edit_bones["head"]
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.view_layer.objects.active = face
    return rig


def bone_for_key(face, key, name, place=HINGE):
    """Replace a key with a bone, weighted by how far the key moves each vertex. Returns the pose bone."""
    ways = np.linalg.norm(read_offsets(face, key), axis=1)
    face.shape_key_remove(face.data.shape_keys.key_blocks[key])
    bone, group = add_bones(face, {name: place}).pose.bones[name], face.vertex_groups.new(name=name)
    for index, weight in enumerate(np.minimum(1.3 * ways / ways.max(), 1).tolist()):
        if weight:
            for entry in face.data.vertices[index].groups:
                entry.weight *= 1 - weight
            group.add([index], weight, "REPLACE")
    bone.rotation_mode = "XYZ"
    return bone
