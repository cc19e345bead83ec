"""A scene's time."""

from bpy.types import Scene


def frame_rate(scene: Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def time_stretch(scene: Scene) -> float:
    """How many frames of the curves pass in one frame of the scene: 1, unless Time Stretching is on."""
    return scene.render.frame_map_old / scene.render.frame_map_new
