"""Playing the scene, with its sound and in real time, for as long as a take is recorded."""

from typing import Final

import bpy
from bpy.types import Scene, ViewLayer

_IN_REAL_TIME: Final = "AUDIO_SYNC"

_sync_modes: dict[int, str] = {}  # what the scenes that we play had before, by `session_uid`


def play(scene: Scene, frame: int) -> None:
    """From a frame, unless it plays already."""
    if (window := _window_of(scene)) and not window.screen.is_animation_playing:
        _sync_modes.setdefault(scene.session_uid, scene.sync_mode)
        scene.sync_mode, scene.frame_current = _IN_REAL_TIME, frame
        with bpy.context.temp_override(window=window, screen=window.screen):
            bpy.ops.screen.animation_play(sync=True)  # With no sound device, only this drops frames.


def pause(scene: Scene, rewind: bool = False) -> None:
    if (window := _window_of(scene)) and window.screen.is_animation_playing:
        with bpy.context.temp_override(window=window, screen=window.screen):
            bpy.ops.screen.animation_cancel(restore_frame=rewind)


def stop() -> None:
    """End what `play` began, back on its first frame."""
    for scene in bpy.data.scenes:
        if mode := _sync_modes.pop(scene.session_uid, None):
            pause(scene, rewind=True)
            scene.sync_mode = mode  # type: ignore[assignment]


def set_own_sync(own: bool) -> None:
    """Give the scenes that we play their own sync mode, which is the one to be saved, or ours again."""
    for scene in bpy.data.scenes:
        if mode := _sync_modes.get(scene.session_uid):
            scene.sync_mode = mode if own else _IN_REAL_TIME  # type: ignore[assignment]


def is_playing(scene: Scene) -> bool:
    return bool((window := _window_of(scene)) and window.screen.is_animation_playing)


def view_layer_of(scene: Scene) -> ViewLayer:
    """The one that shows."""
    return window.view_layer if (window := _window_of(scene)) else scene.view_layers[0]


def _window_of(scene: Scene) -> bpy.types.Window | None:
    windows = () if bpy.app.background else bpy.context.window_manager.windows
    return next((window for window in windows if window.scene == scene), None)
