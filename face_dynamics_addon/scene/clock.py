"""A scene's time, and a way to step through it without deforming any mesh."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
from bpy.types import Object, Scene


def frame_rate(scene: Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def time_stretch(scene: Scene) -> float:
    """How many frames of the curves pass in one frame of the scene: 1, unless Time Stretching is on."""
    return scene.render.frame_map_old / scene.render.frame_map_new


@contextmanager
def scratch_scene(scene: Scene) -> Iterator[tuple[Scene, Object]]:
    """A scene with the same clock, and its one empty. Stepping it evaluates only what the empty depends on."""
    stage, probe = bpy.data.scenes.new("Face Dynamics"), bpy.data.objects.new("Face Dynamics", None)
    try:
        for setting in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
            setattr(stage.render, setting, getattr(scene.render, setting))
        stage.collection.objects.link(probe)
        yield stage, probe
    finally:
        bpy.data.batch_remove([probe, stage])
