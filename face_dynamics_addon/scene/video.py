"""Rendering a scene to an MP4, with no display, GL or denoiser."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, cast

import bpy
from bpy.types import Scene

from ...core.errors import FaceDynamicsError
from ...core.files import atomic_path

SAMPLES = 6  # enough for direct light from suns
STDOUT = 1


def use_quick_render(scene: Scene, size: tuple[int, int]) -> None:
    """Set the scene up for quick previews in Cycles on the CPU. `size` is in pixels, and even."""
    render, cycles = scene.render, cast(Any, scene).cycles
    cast(Any, render).engine = "CYCLES"
    render.resolution_x, render.resolution_y, render.resolution_percentage = *size, 100
    render.use_persistent_data, render.dither_intensity = True, 0
    _set_format(scene, "IMAGE", "PNG")
    cycles.device, cycles.samples = "CPU", SAMPLES
    cycles.use_denoising = cycles.use_adaptive_sampling = cycles.use_light_tree = False
    cycles.max_bounces, cycles.sample_clamp_indirect = 0, 1
    cast(Any, scene.view_settings).view_transform = "Standard"


def render_video(scene: Scene, path: Path, frames: range, on_frame: Callable[[int], None]) -> None:
    """Render a scene that `use_quick_render` has set up, and call `on_frame` with the number of frames done.

    Frames are rendered one by one, since Ctrl+C cannot stop an animation render in the bpy module.
    """
    shown = scene.frame_current
    with atomic_path(path) as scratch, tempfile.TemporaryDirectory() as folder:
        stills = [Path(folder, f"{index}.png") for index in range(len(frames))]
        try:
            for done, (frame, still) in enumerate(zip(frames, stills, strict=True), start=1):
                scene.frame_set(frame)
                with quietly(f"render frame {frame}"):
                    bpy.ops.render.render(scene=scene.name)
                    bpy.data.images["Render Result"].save_render(str(still), scene=scene)
                on_frame(done)
        finally:
            scene.frame_set(shown)
        video = Path(folder, "video.mp4")  # not in the user's folder, where Blender would expand # and {} in the name
        _encode(scene, stills, video)
        shutil.move(video, scratch)


@contextmanager
def quietly(job: str) -> Iterator[None]:
    """Hide what Blender prints to standard output, many lines a frame, and report its failure to do the job."""
    sys.stdout.flush()
    saved = os.dup(STDOUT)
    try:
        with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
            os.dup2(nowhere.fileno(), STDOUT)
            yield
    except RuntimeError as error:
        raise FaceDynamicsError(f"Blender could not {job}: {str(error).strip()}") from error
    finally:
        os.dup2(saved, STDOUT)
        os.close(saved)


def _encode(source: Scene, stills: list[Path], path: Path) -> None:
    """Join the stills in a scratch scene's sequencer, at the size and rate of `source`."""
    scene = bpy.data.scenes.new("Encoder")
    try:
        render = scene.render
        for name in ("resolution_x", "resolution_y", "resolution_percentage", "fps", "fps_base"):
            setattr(render, name, getattr(source.render, name))
        scene.frame_start, scene.frame_end = 1, len(stills)
        cast(Any, scene.view_settings).view_transform = "Standard"
        _set_format(scene, "VIDEO", "FFMPEG")
        render.ffmpeg.format, render.ffmpeg.codec, render.ffmpeg.constant_rate_factor = "MPEG4", "H264", "HIGH"
        render.filepath, render.dither_intensity = str(path), 0
        editor = cast(Any, scene.sequence_editor_create())
        strips = editor.strips if bpy.app.version >= (4, 4, 0) else editor.sequences
        strip = strips.new_image("Frames", str(stills[0]), channel=1, frame_start=1)
        for still in stills[1:]:
            strip.elements.append(still.name)
        with quietly("encode the video"):
            bpy.ops.render.render(animation=True, scene=scene.name)
    finally:
        bpy.data.scenes.remove(scene)


def _set_format(scene: Scene, media: str, file_format: str) -> None:
    settings = cast(Any, scene.render.image_settings)
    if bpy.app.version >= (5, 0, 0):
        settings.media_type = media
    settings.file_format = file_format
