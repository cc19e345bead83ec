"""Stepping through time: in a scratch scene, where no mesh is deformed, unless only the user's scene can tell."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import bpy
from bpy.types import ID, Depsgraph, DriverTarget, DriverVariable, Key, Object, Scene

from . import actions

_RIGGING = {"OBJECT", "ARMATURE", "MESH", "KEY"}
_CLOCKS = ("frame_current", "frame_float", "frame_subframe")


@contextmanager
def stage_for(scene: Scene, owners: Iterable[ID], physics: bool = False) -> Iterator[tuple[Scene, Object]]:
    """A scene in which the data-blocks play as in `scene`, and an empty in it to make depend on them.

    Blender runs rigid bodies, and a scene's own animation, only in the scene that is being stepped. With `physics`,
    cloth and its like are played through first, so that any time of the frame range can be read from their caches.
    """
    rigging = dependencies(owners)
    with frame_kept(scene) if physics or needs_own_scene(rigging) else _scratch_scene(scene) as stage:
        if _falls(rigging):
            _cache_rigid_bodies(scene)
        if physics:
            for frame in range(min(1, scene.frame_start), scene.frame_end + 1):
                scene.frame_set(frame)
        probe = bpy.data.objects.new("Face Dynamics", None)
        try:
            stage.collection.objects.link(probe)
            yield stage, probe
        finally:
            bpy.data.objects.remove(probe)


def depend_on(
    probe: Object, properties: Iterable[tuple[ID, str]], transforms: Iterable[tuple[Object, str]] = ()
) -> None:
    """Have Blender evaluate properties, as (owner, data path), and transforms, as (object, bone name or "").

    It evaluates only what something visible depends on, so the empty of `stage_for` gets a driver that reads them.
    """
    driver = cast(Any, probe.driver_add("empty_display_size")).driver
    driver.type = "SUM"
    for owner, path in properties:
        target = driver.variables.new().targets[0]
        target.id_type, target.id, target.data_path = owner.id_type, owner, path
    for obj, bone in transforms:
        variable = driver.variables.new()
        variable.type = "TRANSFORMS"
        variable.targets[0].id, variable.targets[0].bone_target = obj, bone


def key_properties(owners: Iterable[Key]) -> list[tuple[ID, str]]:
    """What to `depend_on` so that shape keys' animation and drivers run, and no mesh is deformed."""
    return [(keys, path) for keys in owners for path in ("eval_time", *(c.data_path for c in actions.drivers(keys)))]


def graph_of(stage: Scene) -> Depsgraph:
    """The dependency graph of a scene that has been evaluated."""
    graph = stage.view_layers[0].depsgraph
    assert graph
    return graph


def go_to(stage: Scene, time: float) -> None:
    """Evaluate a scene at a time in frames, which need not be whole."""
    stage.frame_set(int(time // 1), subframe=time % 1)


@contextmanager
def frame_kept(scene: Scene) -> Iterator[Scene]:
    """Return the scene to its frame after the block."""
    frame, subframe = scene.frame_current, scene.frame_subframe
    try:
        yield scene
    finally:
        scene.frame_set(frame, subframe=subframe)


def dependencies(owners: Iterable[ID]) -> set[ID]:
    """The data-blocks, and all the rigging that they refer to at any remove."""
    users = bpy.data.user_map(key_types=_RIGGING, value_types=_RIGGING)
    found = newest = set(owners)
    while newest:
        newest = {used for used, its_users in users.items() if not newest.isdisjoint(its_users)} - found
        found = found | newest
    return found


def needs_own_scene(rigging: set[ID]) -> bool:
    """Whether any of the data-blocks is moved by rigid bodies, or by a driver that reads a scene's time."""
    drivers = (curve.driver for each in rigging for curve in actions.drivers(each) if curve.driver and not curve.mute)
    variables = (variable for driver in drivers for variable in driver.variables)
    return _falls(rigging) or any(_follows_a_scene(each, target) for each in variables for target in each.targets)


def _falls(rigging: set[ID]) -> bool:
    return any(isinstance(each, Object) and each.rigid_body and each.rigid_body.type == "ACTIVE" for each in rigging)


def _follows_a_scene(variable: DriverVariable, target: DriverTarget) -> bool:
    if variable.type == "CONTEXT_PROP":
        return True
    return isinstance(target.id, Scene) and bool(target.data_path.startswith(_CLOCKS) or target.id.animation_data)


@contextmanager
def _scratch_scene(scene: Scene) -> Iterator[Scene]:
    stage = bpy.data.scenes.new("Face Dynamics")
    try:
        for setting in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
            setattr(stage.render, setting, getattr(scene.render, setting))
        yield stage
    finally:
        bpy.data.scenes.remove(stage)


def _cache_rigid_bodies(scene: Scene) -> None:
    """They advance only by whole frames in a row. Times between those are read from the cache."""
    cache = scene.rigidbody_world.point_cache if scene.rigidbody_world else None
    if cache and not cache.is_baked:
        for frame in range(cache.frame_start, cache.frame_end + 1):
            scene.frame_set(frame)
