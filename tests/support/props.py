"""Things to touch a face with."""

import bmesh
import bpy
import numpy as np
from mathutils import Matrix


def add_ball(at=(0, 0, 0), radius=0.012, name="Ball", subdivisions=3, collides=True):
    """It does not become the active object."""
    mesh, made = bpy.data.meshes.new(name), bmesh.new()
    bmesh.ops.create_icosphere(made, subdivisions=subdivisions, radius=radius)
    made.to_mesh(mesh)
    made.free()
    ball = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(ball)
    ball.location = at
    if collides:
        ball.modifiers.new("Collision", "COLLISION")
    return ball


def move(part, places, path="location"):
    """Key an object or a bone at each frame of `places`."""
    for frame, place in places.items():
        setattr(part, path, place)
        part.keyframe_insert(path, frame=frame)


def add_rigid_body(obj):
    with bpy.context.temp_override(object=obj, active_object=obj, selected_objects=[obj]):
        bpy.ops.rigidbody.object_add()


def add_arm(face, at, names=("forearm.L", "hand.L"), radius=0.012, joined=False):
    """Two bones on the face's rig, each with a ball skinned to it. The hand's is `at`, and the arm's is below it.

    Returns the mesh object that holds them, which is the face if they are `joined` to it.
    """
    rig, places = face.parent, [np.subtract(at, (0, 0, 0.04)), np.array(at)]
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    parent = None
    for name, place in zip(names, places, strict=True):
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.parent = place, place + (0, 0.02, 0), parent  # noqa: RUF005
        parent = bone
    bpy.ops.object.mode_set(mode="OBJECT")
    balls = [add_ball(radius=radius, name="Body", collides=False) for _ in names]
    for ball, name, place in zip(balls, names, places, strict=True):
        ball.data.transform(Matrix.Translation(place))
        ball.vertex_groups.new(name=name).add(range(len(ball.data.vertices)), 1, "REPLACE")
        ball.parent = rig
        ball.modifiers.new("Armature", "ARMATURE").object = rig
    body = face if joined else balls[0]
    bpy.context.view_layer.update()
    with bpy.context.temp_override(active_object=body, selected_editable_objects=list({body, *balls})):
        bpy.ops.object.join()
    bpy.context.view_layer.objects.active = face
    return body
