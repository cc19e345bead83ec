"""A held expression, and what an analysis of it shows."""

import bpy
import numpy as np

from face_dynamics.core.analysis.units import NUMBERS
from face_dynamics.face_dynamics_addon import analyzing

HOLD = {1: 0, 6: 0, 10: 1, 18: 1, 22: 0}
PEAK = 14


def heat(frame):
    """The world places and the force of the evaluated heat map."""
    bpy.context.scene.frame_set(frame)
    coat = next(obj for obj in bpy.context.scene.objects if "Heat Map" in obj.name)
    evaluated = coat.evaluated_get(bpy.context.evaluated_depsgraph_get())
    places = np.array([evaluated.matrix_world @ vertex.co for vertex in evaluated.data.vertices])
    return places, np.array([item.value for item in evaluated.data.attributes["force"].data])


def units(face):
    return analyzing.read_analysis(face, bpy.context.scene).units


def strongest(face, frame=PEAK):
    found = units(face)
    return max(NUMBERS, key=lambda number: np.nan_to_num(found.intensity_of(number)[frame - 1]))
