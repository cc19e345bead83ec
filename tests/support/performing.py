"""Giving the sample head a muscle and a head shake, and reading what Simulate adds."""

import bpy
import numpy as np
from support.baking import vertices

from face_dynamics.face_dynamics_addon.scene.animation import actions
from face_dynamics.face_dynamics_addon.scene.mesh.shape_keys import read_offsets

ops = bpy.ops.face_dynamics


def all_frames():
    return range(1, bpy.context.scene.frame_end + 1)


def moved_most(face, name):
    return int(np.linalg.norm(read_offsets(face, name), axis=1).argmax())


def dab(face, near="mouthSmileLeft", pull=(0.006, 0.003, 0.008), radius=0.025, name="Smile", scale=1):
    """Add a muscle where a rig key moves the face most, and return that vertex."""
    vertex = moved_most(face, near)
    location = face.matrix_world @ face.data.vertices[vertex].co
    ops.add_muscle(name=name, location=location, pull=np.multiply(pull, scale), radius=radius * scale)
    return vertex


def turn_head(face, angles):
    bone = face.parent.pose.bones["head"]
    bone.rotation_mode = "XYZ"
    for frame, euler in angles.items():
        bone.rotation_euler = euler
        bone.keyframe_insert("rotation_euler", frame=frame)


def key_control(face, name, values):
    for frame, value in values.items():
        setattr(face.face_dynamics, name, value)
        face.keyframe_insert(f"face_dynamics.{name}", frame=frame)


SHAKE = {1: (0, 0, 0), 3: (0, 0, 0), 9: (0.2, 0.5, 0), 15: (-0.25, -0.4, 0.2), 22: (0.1, 0.2, -0.25), 27: (0, 0, 0)}


def curves_of(obj):
    return actions.value_curves(actions.playing(obj.data.shape_keys))


def secondary(face, frames=None):
    """Simulate, and return the keyed mesh and what the bake adds to it, each (F, N, 3)."""
    frames = frames or all_frames()
    keyed = vertices(face, frames)
    ops.simulate()
    return keyed, vertices(face, frames) - keyed
