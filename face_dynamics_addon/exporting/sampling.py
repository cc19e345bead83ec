"""Recording a character's transforms, poses and sliders as they play, without deforming any mesh."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from typing import cast

import bpy
import numpy as np
from bpy.types import ID, Mesh, Object, Scene

from ...core.arrays import Floats
from ...core.clips.morph_targets import Key, Origin
from ...core.errors import FaceDynamicsError
from ..bakes.bake_record import find_bake, is_baked
from ..face.muscle_records import muscle_names
from ..face.soft_key_records import Kind, added_key_names
from ..scene.animation import actions
from ..scene.animation.stepping import (
    depend_on,
    dependencies,
    go_to,
    graph_of,
    key_properties,
    needs_own_scene,
    stage_for,
)
from ..scene.character import existing_keys, key_names, keys_of, mesh_of
from ..scene.clock import time_stretch
from ..scene.mesh.reading import read_shapes
from ..scene.mesh.shape_keys import is_driven_copy
from ..scene.temporary import temporarily
from .bones import bones_to_sample

_THROUGH_OBJECT = "data.shape_keys."
_DECIMALS = 2  # of a frame, as far as Blender tells keyframes apart


@dataclass(frozen=True, eq=False)
class SampledClip:
    """One clip of F frames."""

    name: str
    frames: Floats
    """(F,): each of the scene's, and the times between them at which a touch key has a keyframe."""
    places: dict[Object, Floats]
    """World matrices (F, 4, 4)."""
    poses: dict[Object, dict[str, Floats]]
    """For each armature, its bones' matrices (F, 4, 4) in its own space."""
    weights: dict[Object, dict[Key, Floats]]
    """For each mesh, its keys' weights (F,)."""


class ClipRecorder:
    """Records clips of the objects. A key that has the same shape in several clips is the same `Key` in each."""

    def __init__(self, face: Object, objects: Sequence[Object]) -> None:
        self.face, self.objects = face, objects
        self.recordings: list[SampledClip] = []
        self._seen: dict[tuple[Object, str], list[Key]] = {}

    def record(self, scene: Scene, name: str) -> None:
        """Add what plays now over the scene's frame range."""
        frames = _times(self.face, scene)
        with _twins(self.objects) as twins:
            places, poses, sliders = _step(scene, frames, twins)
            weights = {
                obj: dict(zip(self._keys(obj, twins[obj]), table.T[1:], strict=True)) for obj, table in sliders.items()
            }
        for obj in self.objects:
            tables = (places[obj], sliders.get(obj, 0), *poses.get(obj, {}).values())
            if not all(np.isfinite(table).all() for table in tables):
                raise FaceDynamicsError(
                    f'The animation of "{obj.name}" is not a number at some frame. Check its curves and drivers.'
                )
        self.recordings.append(SampledClip(name, frames, places, poses, weights))

    def _keys(self, obj: Object, twin: Object) -> Iterator[Key]:
        soft, muscles = added_key_names(self.face), muscle_names(self.face)
        for name in key_names(obj):
            ours = name in (*soft, *muscles) if obj == self.face else is_driven_copy(obj, name)
            origin = Origin.RIG if not ours else Origin.SOFT if name in soft else Origin.MUSCLE
            yield self._key(obj, twin, name, origin)

    def _key(self, obj: Object, twin: Object, name: str, origin: Origin) -> Key:
        seen = self._seen.setdefault((obj, name), [])
        if seen and origin is Origin.RIG:  # Simulate reshapes only keys that it made.
            return seen[0]
        block = existing_keys(twin).key_blocks[name]
        with temporarily(block, mute=False):  # A muted key keeps its shape, and has no weight.
            (offsets,) = read_shapes(twin, [name])
        key = next((key for key in seen if np.array_equal(key.offsets, offsets)), None)
        if not key:
            seen.append(key := Key(name, offsets, (block.slider_min, block.slider_max), origin))
        return key


def _times(face: Object, scene: Scene) -> Floats:
    bake, stretch = find_bake(face), time_stretch(scene)
    playing = actions.value_curves(
        actions.first_bag(bake) if bake and is_baked(face) else actions.playing(keys_of(face))
    )
    touched = (playing[name] for name in added_key_names(face, Kind.TOUCH) if name in playing)
    keyed = (np.round(actions.read_points(curve)[:, 0].astype(float) / stretch, _DECIMALS) for curve in touched)
    times = np.unique(np.concatenate([np.arange(scene.frame_start, scene.frame_end + 1.0), *keyed]))
    return times[(scene.frame_start <= times) & (times <= scene.frame_end)]


def _step(
    scene: Scene, frames: Floats, twins: dict[Object, Object]
) -> tuple[dict[Object, Floats], dict[Object, dict[str, Floats]], dict[Object, Floats]]:
    """World matrices (F, 4, 4), bones' matrices (F, 4, 4) and weights (F, K), from the basis on."""
    count = len(frames)
    bones = {obj: bones_to_sample(obj, list(twins)) for obj in twins if obj.type == "ARMATURE"}
    places = {obj: np.empty((count, 4, 4), np.float32) for obj in twins}
    poses = {obj: np.empty((count, len(names), 4, 4), np.float32) for obj, names in bones.items()}
    sliders = {obj: np.empty((count, len(keys.key_blocks)), np.float32) for obj in twins if (keys := keys_of(obj))}
    in_place = needs_own_scene(dependencies(twins.values()))
    with _disabled(scene) if in_place else nullcontext(), stage_for(scene, twins.values()) as (stage, probe):
        transforms = ((twin, bone) for obj, twin in twins.items() for bone in ("", *bones.get(obj, ())))
        depend_on(probe, key_properties(filter(None, map(keys_of, twins.values()))), transforms)
        go_to(stage, frames[0])
        graph = graph_of(stage)
        played = {obj: twin.evaluated_get(graph) for obj, twin in twins.items()}
        blocks = {obj: existing_keys(twins[obj]).evaluated_get(graph).key_blocks for obj in sliders}
        rows = {obj: [played[obj].pose.bones.find(name) for name in names] for obj, names in bones.items()}
        for row, frame in enumerate(frames.tolist()):
            go_to(stage, frame)
            for obj, matrices in places.items():
                matrices[row] = np.array(played[obj].matrix_world)
            for obj, posed in poses.items():
                pose = np.empty((len(played[obj].pose.bones), 4, 4), np.float32)
                played[obj].pose.bones.foreach_get("matrix", pose.ravel())
                posed[row] = pose[rows[obj]].swapaxes(1, 2)  # Blender stores columns.
            for obj, table in sliders.items():
                muted = np.empty(table.shape[1], bool)
                blocks[obj].foreach_get("value", table[row])
                blocks[obj].foreach_get("mute", muted)
                table[row, muted] = 0
    return places, {obj: dict(zip(bones[obj], poses[obj].swapaxes(0, 1), strict=True)) for obj in bones}, sliders


@contextmanager
def _twins(objects: Sequence[Object]) -> Iterator[dict[Object, Object]]:
    """For each object, one that plays as it does.

    To evaluate a driver that reads a slider through an object, Blender deforms that object's mesh, modifiers and all.
    The drivers of a twin read the shape keys directly. A rigid body has no twin, which would not be simulated.
    """
    twins = {obj: obj for obj in objects}
    made: list[ID] = []
    try:
        for obj in (obj for obj in objects if keys_of(obj) and not (obj.rigid_body or obj.rigid_body_constraint)):
            twins[obj], mesh = cast(Object, obj.copy()), cast(Mesh, mesh_of(obj).copy())
            made += twins[obj], mesh
            twins[obj].data = mesh
        keys = {existing_keys(obj): existing_keys(twin) for obj, twin in twins.items() if twin != obj}
        drivers = (curve.driver for owner in keys.values() for curve in actions.drivers(owner))
        for target in (target for driver in drivers for variable in driver.variables for target in variable.targets):
            read, path = target.id, target.data_path
            if isinstance(read, Object) and path.startswith(_THROUGH_OBJECT) and keys_of(read):
                read, target.data_path = existing_keys(read), path.removeprefix(_THROUGH_OBJECT)
            if isinstance(read, bpy.types.Key):
                target.id_type, target.id = "KEY", keys.get(read, read)
        yield twins
    finally:
        bpy.data.batch_remove(made)


@contextmanager
def _disabled(scene: Scene) -> Iterator[None]:
    """Disable a scene's objects in viewports, which also deselects them. Those that the probe needs still play."""
    with ExitStack() as afterwards:
        for layer in scene.view_layers:
            for obj in layer.objects.selected:
                afterwards.callback(obj.select_set, True, view_layer=layer)
            afterwards.callback(layer.update)
        for obj in [obj for obj in scene.objects if not (obj.hide_viewport or obj.rigid_body)]:
            afterwards.enter_context(temporarily(obj, hide_viewport=True))
        yield
