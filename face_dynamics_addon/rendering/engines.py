"""The render settings of a job: the file's own where it has them, made fit to run unattended."""

import ctypes
import sys
from importlib import import_module
from typing import Any, cast

import bpy
from bpy.types import Scene

from ...core.errors import FaceDynamicsError
from ..scene.sounds import strips_of
from .video import picture_size, set_size, use_quick_render

PREVIEW_SIZE = (480, 480)
PREVIEW_EEVEE_SAMPLES = 8

_EEVEE = "BLENDER_EEVEE" if bpy.app.version >= (5, 0, 0) else "BLENDER_EEVEE_NEXT"
_ENGINES = {"cycles": "CYCLES", "eevee": _EEVEE, "workbench": "BLENDER_WORKBENCH"}
_EGL_EXTENSIONS = 0x3055


def use_preview_settings(scene: Scene) -> None:
    """For a scene that nobody has set up to render."""
    use_quick_render(scene, PREVIEW_SIZE)
    scene.eevee.taa_render_samples = PREVIEW_EEVEE_SAMPLES
    scene.display.render_aa, scene.display.shading.color_type = "FXAA", "TEXTURE"
    for material in bpy.data.materials:
        cast(Any, material).cycles.emission_sampling = "NONE"  # A toon's glow would take the suns' few samples.


def override(scene: Scene, engine: str | None, size: tuple[int, int] | None, samples: int | None) -> None:
    """Change the settings that are not None."""
    if engine:
        cast(Any, scene.render).engine = _ENGINES[engine]
    if size:
        set_size(scene, size)
    if samples:
        cast(Any, scene).cycles.samples = scene.eevee.taa_render_samples = samples


def require_engine(scene: Scene) -> None:
    """Raise if the render needs EGL and there is none. Blender would abort, and not say why."""
    name = next((name for name, engine in _ENGINES.items() if engine == scene.render.engine), None)
    drawings = [obj.name for obj in scene.objects if obj.type in {"GPENCIL", "GREASEPENCIL"} and not obj.hide_render]
    if name in {"eevee", "workbench"}:
        cause, remedy = f"The {name} engine", "Use --engine cycles"
    elif drawings:
        cause, remedy = f'The Grease Pencil object "{drawings[0]}"', "Hide it from renders"
    else:
        return
    if _lacks_egl():
        raise FaceDynamicsError(
            f"{cause} needs EGL, and this machine has no EGL driver. "
            f"{remedy}, or install one, such as Mesa's (libegl1 and libegl-mesa0 on Debian)."
        )


def prepare_render(scene: Scene, video: bool) -> list[str]:
    """Make each render give one whole picture, write no other file and run no script. Returns notes for the user."""
    render, cycles, notes = cast(Any, scene.render), cast(Any, scene).cycles, []
    render.use_multiview = render.use_crop_to_border = False
    width, height = picture_size(scene)
    if video and (width % 2 or height % 2):
        set_size(scene, (width + width % 2, height + height % 2))
        notes.append(f"An MP4 needs even sides, so {width}x{height} was rounded up.")
    if render.engine == "CYCLES" and cycles.use_denoising and not import_module("_cycles").with_openimagedenoise:
        cycles.use_denoising = False
        notes.append("This build of Blender has no denoiser, so the frames are not denoised.")
    if render.compositor_device == "GPU" and _lacks_egl():
        render.compositor_device = "CPU"
    if render.use_sequencer and any(strip.type != "SOUND" and not strip.mute for strip in strips_of(scene)):
        render.use_sequencer = False
        notes.append("The sequencer's pictures were left out, since they would be rendered in place of the face.")
    trees = [*bpy.data.node_groups, *([cast(Any, scene).node_tree] if bpy.app.version < (5, 0, 0) else [])]
    writers = [node for tree in trees if tree for node in tree.nodes if node.type == "OUTPUT_FILE" and not node.mute]
    for node in writers:
        node.mute = True
    if writers:
        notes.append("The compositor's File Output nodes were muted: every job would write to the same files.")
    if render.use_freestyle and any(layer.freestyle_settings.mode == "SCRIPT" for layer in scene.view_layers):
        render.use_freestyle = False
        notes.append("Freestyle was turned off, since its lines come from scripts in the file.")
    return notes


def _lacks_egl() -> bool:
    """Only Linux draws through EGL. The library may be installed without any driver, and then lists no extensions."""
    if sys.platform != "linux":
        return False
    try:
        query = ctypes.CDLL("libEGL.so.1").eglQueryString
    except OSError:
        return True
    query.restype, query.argtypes = ctypes.c_char_p, (ctypes.c_void_p, ctypes.c_int)
    return not query(None, _EGL_EXTENSIONS)
