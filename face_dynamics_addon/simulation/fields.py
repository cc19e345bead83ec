"""Sampling the scene's force fields, as the load that they put on a face."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.dynamics.shots.retiming import flesh_clock
from ...core.dynamics.shots.shot import Shot
from ...core.dynamics.touch.fields import KINDS, SETTINGS, Field
from ...core.dynamics.touch.wind import find_airflow
from ...core.dynamics.touch.world import Airflow
from ...core.errors import FaceDynamicsError
from ...core.geometry.surface import unit
from ..face.face import Face
from ..properties.tissue import tissue_settings
from ..scene.animation.keyed_controls import constant_controls
from ..scene.animation.playback import Playback, animated_channels
from ..scene.animation.stepping import depend_on, go_to, graph_of, stage_for
from ..scene.clock import time_stretch


def field_objects(face: Object, scene: Scene) -> list[Object]:
    """The force fields that may act on the face. As in Blender, those that are disabled in viewports do not."""
    if not tissue_settings(face).use_fields:
        return []
    objects = (obj for obj in scene.objects if obj.field and obj.field.type in KINDS and not obj.hide_viewport)
    return [obj for obj in objects if any(obj.name in layer.objects for layer in scene.view_layers)]


def sample_airflow(face: Face, scene: Scene, shot: Shot) -> Airflow | None:
    """What the scene's fields do to the face during a shot, or None if none reaches it. It holds no Blender data."""
    objects = field_objects(face.obj, scene)
    if not objects:
        return None
    times = scene.frame_start + np.arange(shot.last + 1) / shot.stride
    seconds = flesh_clock(shot, shot.control("time_scale", constant_controls(face.obj))[: len(times)])
    weight = tissue_settings(face.obj).field_weight
    return find_airflow(face.touched_skin(), sample_fields(objects, scene, times), shot, seconds, weight)


def sample_fields(objects: Sequence[Object], scene: Scene, times: Floats) -> list[Field]:
    """The objects' fields at times (T,) in frames."""
    playback, fields = Playback(scene), []
    for obj in objects:
        settings = {name: playback.evaluate(obj, f"field.{name}", 0, times * time_stretch(scene)) for name in SETTINGS}
        matrices, field = _placements(obj, scene, times), cast(Any, obj.field)
        if not all(np.isfinite(values).all() for values in (matrices, *settings.values())):
            raise FaceDynamicsError(f'The force field "{obj.name}" is not a number at some frame. Check its drivers.')
        choices = field.type, field.shape, field.falloff_type, field.z_direction
        fields.append(Field(*choices, field.seed, matrices[:, :3, 3], unit(matrices[:, :3, 2]), settings))
    return fields


def _placements(obj: Object, scene: Scene, times: Floats) -> Floats:
    """(T, 4, 4): the object's world matrix. No frames are stepped through for one that nothing can move."""
    keyed = any(not path.startswith("field.") for path, _ in animated_channels(obj))
    if not (keyed or obj.parent or obj.constraints or obj.rigid_body):
        return np.broadcast_to(np.array(obj.matrix_basis), (len(times), 4, 4))
    matrices = np.empty((len(times), 4, 4))
    with stage_for(scene, [obj]) as (stage, probe):
        depend_on(probe, (), [(obj, "")])
        for sample, time in enumerate(times.tolist()):
            go_to(stage, time)
            matrices[sample] = np.array(obj.evaluated_get(graph_of(stage)).matrix_world)
    return matrices
