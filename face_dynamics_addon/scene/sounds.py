"""The audio on a scene's timeline."""

import tempfile
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import bpy
from bpy.types import Scene, Sound

from .temporary import temporarily


def add_sound(scene: Scene, path: Path, title: str, frame: int) -> Sound | None:
    """Lay the file's audio on a channel of its own, with its beginning at `frame`. None if Blender cannot play it."""
    scene.sequence_editor_create()
    strips = strips_of(scene)
    channel = 1 + max((strip.channel for strip in strips), default=0)
    try:
        with chdir(path.parent):  # A strip keeps the folder that it is given for good, where no setting reaches it.
            sound: Sound = strips.new_sound(title, path.name, channel, frame).sound
    except (RuntimeError, OSError):
        return None
    if not sound.samplerate:  # Blender makes a strip even of a video with no audio track.
        _discard(sound)
        return None
    sound.filepath = str(path.absolute())
    return sound


def pack_audio(sound: Sound) -> None:
    """Replace a sound with a packed FLAC of its samples alone: its file may also hold pictures, a place and names.

    One that Blender cannot play is removed, with its strips.
    """
    if not cast(Any, bpy.app).build_options.audaspace:
        _discard(sound)
        return
    aud, source = import_module("aud"), Path(bpy.path.abspath(sound.filepath)).absolute()
    name = f"{source.stem}.flac"
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if sound.packed_file:
            (source := Path("packed")).write_bytes(cast(Any, sound.packed_file).data)
        try:
            audio = aud.Sound(str(source))
            rate, channels = audio.specs
            audio.write(name, int(rate), channels, aud.FORMAT_S16, aud.CONTAINER_FLAC, aud.CODEC_FLAC)
        except aud.error:
            _discard(sound)
            return
        packed = bpy.data.sounds.load(name)
        packed.pack()
    packed.use_mono = sound.use_mono
    sound.user_remap(packed)
    bpy.data.sounds.remove(sound)
    packed.name = name


def mix_down(scene: Scene, first: int, last: int, path: Path) -> bool:
    """Write what the scene's strips and speakers play over some frames as FLAC. False if it has neither."""
    strips = any(strip.type in {"SOUND", "META"} and not strip.mute for strip in strips_of(scene))
    speakers = any(obj.type == "SPEAKER" for obj in scene.objects)
    if not cast(Any, bpy.app).build_options.audaspace or not (strips or speakers):
        return False
    with temporarily(scene, frame_start=first, frame_end=last), cast(Any, bpy.context).temp_override(scene=scene):
        bpy.ops.sound.mixdown(filepath=str(path), container="FLAC", codec="FLAC", format="S16")
    return True


def mute_sound(scene: Scene, sound: Sound, mute: bool) -> None:
    for strip in _playing(scene, sound):
        strip.mute = mute


def remove_sound(scene: Scene, sound: Sound) -> None:
    """Take the sound off the timeline. Its file stays."""
    for strip in _playing(scene, sound):
        strips_of(scene).remove(strip)


def strips_of(scene: Scene) -> Any:
    """The sequencer's strips, of every kind."""
    editor: Any = scene.sequence_editor
    if not editor:
        return []
    return editor.strips if bpy.app.version >= (4, 4, 0) else editor.sequences


def _playing(scene: Scene, sound: Sound) -> list[Any]:
    return [strip for strip in strips_of(scene) if strip.type == "SOUND" and strip.sound == sound]


def _discard(sound: Sound) -> None:
    """Remove a sound from the file, and its strips from every scene and meta strip."""
    levels = [strips_of(scene) for scene in bpy.data.scenes if not scene.library]
    for strips in levels:  # The list grows as it is walked.
        for strip in list(strips):
            if strip.type == "META":
                levels.append(strip.strips if bpy.app.version >= (4, 4, 0) else strip.sequences)
            elif strip.type == "SOUND" and strip.sound == sound:
                strips.remove(strip)
    bpy.data.sounds.remove(sound)
