"""The audio of takes, on the scene's timeline."""

from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene, Sound


def add_sound(scene: Scene, path: Path, title: str, frame: int) -> Sound | None:
    """Lay the file's audio on a channel of its own, with its beginning at `frame`. None if Blender cannot play it."""
    scene.sequence_editor_create()
    strips = _strips(scene)
    channel = 1 + max((strip.channel for strip in strips), default=0)
    try:
        sound: Sound = strips.new_sound(title, str(path), channel, frame).sound
    except RuntimeError:
        return None
    return sound


def copy_sound(source: Scene, sound: Sound, target: Scene, shift: int) -> None:
    """Lay a sound that `add_sound` added on another scene's timeline, `shift` frames later."""
    for strip in _playing(source, sound):
        add_sound(target, Path(bpy.path.abspath(sound.filepath)), strip.name, round(strip.frame_start) + shift)


def mute_sound(scene: Scene, sound: Sound, mute: bool) -> None:
    for strip in _playing(scene, sound):
        strip.mute = mute


def remove_sound(scene: Scene, sound: Sound) -> None:
    """Take the sound off the timeline. Its file stays."""
    for strip in _playing(scene, sound):
        _strips(scene).remove(strip)


def _playing(scene: Scene, sound: Sound) -> list[Any]:
    return [strip for strip in _strips(scene) if strip.type == "SOUND" and strip.sound == sound]


def _strips(scene: Scene) -> Any:
    editor: Any = scene.sequence_editor
    if not editor:
        return []
    return editor.strips if bpy.app.version >= (4, 4, 0) else editor.sequences
