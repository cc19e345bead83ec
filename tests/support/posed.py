"""Measuring how evaluated meshes turn, and takes that turn them."""

import bpy
import numpy as np
from scipy.spatial.transform import Rotation

from face_dynamics.core.channels import CHANNELS, INDEX
from face_dynamics.core.takes.formats import write_take
from face_dynamics.core.takes.take import FACING_CAMERA, Take, unmeasured

UPRIGHT = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
"""Columns: the left, up and forward of a character that faces -Y."""

TURNS = Rotation.from_rotvec([[0, 0, 0], [0, 0.5, 0], [0.4, 0, 0], [0, 0, 0.3], [-0.3, -0.6, 0.2]])
"""Rest, to the left, down, a roll, and all at once."""


def points_at(obj, frame):
    """(N, 3): the evaluated mesh in the world."""
    bpy.context.scene.frame_set(frame)
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = np.empty((len(evaluated.data.vertices), 3), np.float32)
    evaluated.data.vertices.foreach_get("co", points.ravel())
    matrix = np.array(evaluated.matrix_world)
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def carried_by(obj, group):
    """The vertices that belong to one vertex group alone."""
    index = obj.vertex_groups[group].index
    return [v.index for v in obj.data.vertices if any(g.group == index and g.weight > 0.999 for g in v.groups)]


def turn_between(before, after):
    """The rotation in the world that best takes one set of points to another."""
    return Rotation.align_vectors(after - after.mean(axis=0), before - before.mean(axis=0))[0]


def in_world(turn, axes=UPRIGHT):
    return Rotation.from_matrix(axes @ turn.as_matrix() @ axes.T)


def degrees_apart(first, second):
    return np.degrees((first * second.inv()).magnitude())


def looks(count, **weights):
    """(count, 52) with all of gaze measured, and nothing else."""
    gaze = unmeasured(count, 52)
    gaze[:, [name.startswith("eyeLook") for name in CHANNELS]] = 0
    for name, values in weights.items():
        gaze[:, INDEX[name]] = values
    return gaze


def import_motion(folder, turns=None, weights=None, **options):
    """Import a take with one sample on each frame from 1."""
    scene = bpy.context.scene
    count = len(weights if turns is None else turns)
    rotations = unmeasured(count, 4) if turns is None else (Rotation.from_quat(FACING_CAMERA) * turns).as_quat()
    times = np.arange(count) * scene.render.fps_base / scene.render.fps
    take = Take(times, unmeasured(count, 52) if weights is None else weights, rotations, unmeasured(count, 3))
    write_take(take, folder / "motion.csv")
    bpy.ops.face_dynamics.import_take(filepath=str(folder / "motion.csv"), start_frame=1, **options)
