"""Rendering a scene to stills and to an MP4, with no display."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import bpy
from bpy.types import Scene

from ...core.files import atomic_path
from ..scene.animation.stepping import frame_kept
from ..scene.console import quietly
from ..scene.sounds import add_sound, mix_down, strips_of

SAMPLES = 6  # enough for direct light from suns
HAIR_LAYERS = 32  # Behind more transparent cards than this, Cycles shows black.
_FORMATS = {".png": "PNG", ".tga": "TARGA"}


def use_quick_render(scene: Scene, size: tuple[int, int]) -> None:
    """Set the scene up for quick previews in Cycles on the CPU. `size` is in pixels, and even."""
    render, cycles = scene.render, cast(Any, scene).cycles
    cast(Any, render).engine = "CYCLES"
    set_size(scene, size)
    render.use_persistent_data, render.dither_intensity = True, 0
    _set_format(scene, "IMAGE", "PNG")
    cycles.device, cycles.samples = "CPU", SAMPLES
    cycles.use_denoising = cycles.use_adaptive_sampling = cycles.use_light_tree = False
    cycles.max_bounces, cycles.sample_clamp_indirect = 0, 1
    cycles.transparent_max_bounces = HAIR_LAYERS
    cast(Any, scene.view_settings).view_transform = "Standard"


def render_video(scene: Scene, path: Path, frames: range, on_frame: Callable[[int], None]) -> None:
    """Render a scene to an MP4, and call `on_frame` with the number of frames done."""
    with tempfile.TemporaryDirectory() as folder:
        stills = still_paths(Path(folder), frames)
        render_stills(scene, stills, on_frame)
        encode(scene, stills, path)


def still_paths(folder: Path, frames: range, png: bool = False) -> dict[int, Path]:
    """The file of each frame, numbered as Blender does. Targa is as exact as an 8-bit PNG, and twice as quick."""
    return {frame: folder / f"{frame:04}.{'png' if png else 'tga'}" for frame in frames}


def render_stills(scene: Scene, stills: dict[int, Path], on_frame: Callable[[int], None]) -> float:
    """Render the frames that have no file yet, in a format that the scene keeps. Returns the renderer's seconds.

    Frames are rendered one by one, since Ctrl+C cannot stop an animation render in the bpy module.
    """
    seconds = 0.0
    drop_private_stamps(scene)
    _set_format(scene, "IMAGE", _FORMATS[stills[min(stills)].suffix])
    with frame_kept(scene):
        for done, (frame, still) in enumerate(stills.items(), start=1):
            scene.frame_set(frame)  # Cloth and hair that are not baked have to pass through every frame.
            if not (still.exists() and still.stat().st_size):  # A power cut leaves empty files.
                with atomic_path(still) as scratch, quietly(f"render frame {frame}"):
                    start = time.perf_counter()
                    bpy.ops.render.render(scene=scene.name)
                    seconds += time.perf_counter() - start
                    bpy.data.images["Render Result"].save_render(str(scratch), scene=scene)
            on_frame(done)
    return seconds


def encode(source: Scene, stills: dict[int, Path], path: Path) -> None:
    """Join stills into an MP4 at the size and rate of `source`, with all that is heard in it at those frames."""
    scene = bpy.data.scenes.new("Encoder")
    try:
        with atomic_path(path) as scratch, quietly("encode the video"):
            _lay_out(scene, source, list(stills.values()))
            if mix_down(source, min(stills), max(stills), mix := scratch.with_name("mix.flac")):
                add_sound(scene, mix, "Mix", scene.frame_start)
                scene.render.ffmpeg.audio_codec = "AAC"
            video = scratch.with_name("video.mp4")  # In the user's name, Blender would expand a # to the frames.
            scene.render.filepath = literal_path(str(video))
            bpy.ops.render.render(animation=True, scene=scene.name)
            video.replace(scratch)
    finally:
        bpy.data.scenes.remove(scene)


def drop_private_stamps(scene: Scene) -> None:
    """Keep the .blend's path and the machine's name out of the pictures and their metadata."""
    scene.render.use_stamp_filename = scene.render.use_stamp_hostname = False


def literal_path(path: str) -> str:
    """An output path in which Blender takes no braces for a template."""
    return path.replace("{", "{{").replace("}", "}}") if bpy.app.version >= (4, 5, 0) else path


def picture_size(scene: Scene) -> tuple[int, int]:
    """Width and height, in pixels."""
    render = scene.render
    share = render.resolution_percentage
    return render.resolution_x * share // 100, render.resolution_y * share // 100


def set_size(scene: Scene, size: tuple[int, int]) -> None:
    render = scene.render
    render.resolution_x, render.resolution_y, render.resolution_percentage = *size, 100


def _lay_out(scene: Scene, source: Scene, stills: list[Path]) -> None:
    """Make an empty scene play the stills, which share a folder, and write H.264."""
    render = scene.render
    drop_private_stamps(scene)
    set_size(scene, picture_size(source))
    render.fps, render.fps_base, render.dither_intensity = source.render.fps, source.render.fps_base, 0
    render.pixel_aspect_x, render.pixel_aspect_y = source.render.pixel_aspect_x, source.render.pixel_aspect_y
    scene.frame_start, scene.frame_end = 1, len(stills)
    cast(Any, scene.view_settings).view_transform = "Standard"
    _set_format(scene, "VIDEO", "FFMPEG")
    render.ffmpeg.format, render.ffmpeg.codec, render.ffmpeg.constant_rate_factor = "MPEG4", "H264", "HIGH"
    editor = cast(Any, scene.sequence_editor_create())
    editor.use_cache_raw = editor.use_cache_final = False  # Each frame is wanted once.
    strip = strips_of(scene).new_image("Frames", str(stills[0]), channel=1, frame_start=1)
    for still in stills[1:]:
        strip.elements.append(still.name)


def _set_format(scene: Scene, media: str, file_format: str) -> None:
    settings = cast(Any, scene.render.image_settings)
    if bpy.app.version >= (5, 0, 0):
        settings.media_type = media
    settings.file_format = file_format
