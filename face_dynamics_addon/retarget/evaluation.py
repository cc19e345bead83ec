"""Evaluating a rig with test values on its controls, to measure what they do. The rig is left as it was."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import cast

import bpy
import numpy as np
from bpy.types import Depsgraph, Driver, Object, Scene

from ...core.arrays import Floats
from ...core.geometry.orientation import transform_points
from ..scene.animation import actions
from ..scene.animation.playback import read_value, write_values
from ..scene.animation.stepping import depend_on, graph_of, stage_for
from ..scene.animation.tracks import Base, Track
from ..scene.mesh.reading import vertex_positions
from ..scene.sliders import Slider
from ..scene.temporary import temporarily

_NOISE = 1e-5  # A vertex that moves by less than this share of the face's size has not moved.


def current_pose() -> Base:
    """An animation that holds each channel at the value that it has when it is first asked for."""
    first = cache(read_value)
    return lambda owner, path, index, frames: np.full(len(frames), first(owner, (path, index)))


@contextmanager
def driven_values(
    face: Object, controls: Sequence[Slider], driven: Sequence[Slider]
) -> Iterator[Callable[[Mapping[Slider, float]], Floats]]:
    """A function from values of controls to the values (K,) that drivers then give. No mesh is deformed."""
    with stage_of(face, (slider.owner for slider in driven)) as (stage, probe):
        depend_on(probe, ((slider.owner, slider.path) for slider in driven))
        with evaluating(stage, controls) as evaluate:

            def values(tried: Mapping[Slider, float]) -> Floats:
                graph = evaluate(tried)
                return np.array([read_value(each.owner.evaluated_get(graph), each.channel) for each in driven])

            yield values


def moves_meshes(meshes: Sequence[Object], tracks: Sequence[Track]) -> list[bool]:
    """For each sample of the tracks but the first: whether the evaluated meshes differ from those of the first.

    The first mesh is the face.
    """
    noise = _NOISE * meshes[0].dimensions.length
    sliders = [Slider(track.owner, track.path, track.index) for track in tracks]
    with stage_of(meshes[0], meshes) as (stage, _), _shown(stage, meshes), evaluating(stage, sliders) as evaluate:

        def points(values: Floats) -> Floats:
            graph = evaluate(dict(zip(sliders, values, strict=True)))
            return np.vstack([_world_points(obj.evaluated_get(graph)) for obj in meshes])

        poses = map(points, np.column_stack([track.values for track in tracks]))
        rest = next(poses)
        return [pose.shape != rest.shape or bool(np.abs(pose - rest).max(initial=0) > noise) for pose in poses]


def _world_points(evaluated: Object) -> Floats:
    return transform_points(vertex_positions(evaluated), np.array(evaluated.matrix_world, np.float32))


@contextmanager
def stage_of(face: Object, owners: Iterable[bpy.types.ID]) -> Iterator[tuple[Scene, Object]]:
    """`stage_for` the face's scene, at its frame and without subdivision."""
    scene = cast(Scene, (face.users_scene or [bpy.context.scene])[0])
    with stage_for(scene, owners) as (stage, probe):
        if stage != scene:
            stage.frame_current = scene.frame_current
            stage.render.use_simplify, stage.render.simplify_subdivision = True, 0
        yield stage, probe


@contextmanager
def _shown(stage: Scene, meshes: Sequence[Object]) -> Iterator[None]:
    with ExitStack() as afterwards:
        collection = bpy.data.collections.new("Face Dynamics")
        afterwards.callback(bpy.data.collections.remove, collection)
        stage.collection.children.link(collection)
        for obj in meshes:
            collection.objects.link(obj)
            if obj.hide_viewport:
                afterwards.enter_context(temporarily(obj, hide_viewport=False))
        yield


@contextmanager
def evaluating(stage: Scene, controls: Sequence[Slider]) -> Iterator[Callable[[Mapping[Slider, float]], Depsgraph]]:
    """A function that sets some of the controls and evaluates the stage. Their animation is off meanwhile."""
    with ExitStack() as afterwards:
        rigging = (*bpy.data.objects, *bpy.data.armatures, *bpy.data.meshes, *bpy.data.shape_keys)
        drivers = (curve.driver for owner in rigging for curve in actions.drivers(owner))
        afterwards.callback(_revalidate, [driver for driver in drivers if driver and driver.is_valid])
        now = {slider: read_value(slider.owner, slider.channel) for slider in controls}
        for owner in {slider.owner for slider in controls}:
            animation = actions.animation_of(owner)
            if animation and not animation.use_tweak_mode:
                afterwards.enter_context(temporarily(animation, use_nla=False))
                if bag := actions.playing(owner):
                    afterwards.callback(actions.play, owner, bag)
                    actions.play(owner, None)
        stage.frame_set(stage.frame_current)
        graph = graph_of(stage)

        def put(values: Mapping[Slider, float]) -> None:
            changed = {slider: value for slider, value in values.items() if now[slider] != value}
            now.update(changed)
            for owner in {slider.owner for slider in changed}:  # Tagging a large armature is slow, so it is done once.
                write_values(owner, {at.channel: value for at, value in changed.items() if at.owner == owner})

        def evaluate(values: Mapping[Slider, float]) -> Depsgraph:
            put({slider: float(np.clip(value, *limits[slider])) for slider, value in values.items()})
            graph.update()
            return graph

        limits = {slider: slider.limits for slider in controls}
        afterwards.callback(put, dict(now))
        yield evaluate


def _revalidate(drivers: list[Driver]) -> None:
    """Blender turns a driver off for good when a value makes it fail, as by a division by zero."""
    for driver in drivers:
        if not driver.is_valid:
            driver.is_valid = True
