"""Baking a dent that is made from arrays, so that what the keys must show is known exactly."""

import bpy
import numpy as np
from support.performing import moved_most
from support.props import add_ball, move

from face_dynamics.core.dynamics.touch.world import Touch
from face_dynamics.core.progress import no_progress
from face_dynamics.face_dynamics_addon.simulation.problem import read_problem
from face_dynamics.face_dynamics_addon.simulation.writing import write_solution

DEPTH = 0.006
PRESS = {3: 0, 4: 0.2, 4.4: 1, 5: 0.5, 7: 0.5, 8: 0}
"""By the shot's frames, counted from 0."""


def dent(face, near=("cheekPuff",), too_deep=None, depth=DEPTH, radius=0.025):
    """Bake a press for each named key, where it moves most. Returns the outcome, and the shapes (R, N, 3)."""
    scene = bpy.context.scene
    read, problem = read_problem(face, scene)
    skin = read.anatomy.skin
    centres = skin.mesh.points[[moved_most(face, name) for name in near]]
    falloffs = np.maximum(1 - ((skin.points - centres[:, None]) ** 2).sum(axis=2) / radius**2, 0) ** 2
    shapes = -depth * falloffs[..., None] * skin.normals[falloffs.argmax(axis=1), None]
    frames = np.union1d(np.arange(problem.shot.frames), list(PRESS))
    values = np.column_stack([np.interp(frames, list(PRESS), list(PRESS.values()))] * len(near))
    values += 1e-7 * np.sin(frames)[:, None] * (values == 0)  # what is left of a wobble
    solution = problem.with_touch(problem.solve(no_progress).values, Touch(shapes, frames, values, too_deep or {}))
    return write_solution(read, scene, problem, solution), np.array([skin.spread @ shape for shape in shapes])


def add_poke(face, frames=(1, 5, 8, 12)):
    """A ball that comes, presses 6 mm into the cheek between the two middle frames, and goes."""
    vertex = face.data.vertices[moved_most(face, "cheekPuff")]
    ball = add_ball()
    gaps = (0.03, 0.006, 0.006, 0.03)
    move(
        ball, {at: face.matrix_world @ (vertex.co + gap * vertex.normal) for at, gap in zip(frames, gaps, strict=True)}
    )
    return ball


def pose_at(obj, time):
    """The evaluated mesh (N, 3) at a time in frames."""
    bpy.context.scene.frame_set(int(time), subframe=time % 1)
    mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    points = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", points.ravel())
    return points
