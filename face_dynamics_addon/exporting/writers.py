"""The formats of a clip, and writing a model in one."""

from pathlib import Path
from typing import cast

from bpy.types import Context, Scene

from ...core.errors import FaceDynamicsError
from .contents import ExportContents
from .fbx import write_fbx
from .gltf import write_gltf
from .stand_in import standing_in

_WRITERS = {
    ".glb": ("io_scene_gltf2", write_gltf),
    ".gltf": ("io_scene_gltf2", write_gltf),
    ".fbx": ("io_scene_fbx", write_fbx),
}


def check_format(context: Context, path: Path) -> None:
    """Raise unless the path's ending names a format that can be written."""
    if path.suffix.lower() not in _WRITERS:
        raise FaceDynamicsError(f'Cannot tell a format from "{path.name}". End the name in .glb, .gltf or .fbx.')
    addon, _ = _WRITERS[path.suffix.lower()]
    if addon not in context.preferences.addons:
        raise FaceDynamicsError(f"Blender's exporter is turned off. Enable {addon} in Preferences > Add-ons.")


def write_model(context: Context, model: ExportContents, path: Path) -> list[str]:
    """Write the file, and return the names of the modifiers that it lacks. Call it in Object Mode."""
    scene, (_, write) = cast(Scene, context.scene), _WRITERS[path.suffix.lower()]
    with standing_in(context, model) as stand_ins:
        try:
            write(scene, model, stand_ins, path)
        except RuntimeError as error:
            raise FaceDynamicsError(f"Blender could not export {path.name}: {_last_line(error)}") from error
    return sorted(stand_ins.left_out)


def _last_line(error: Exception) -> str:
    lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
    return lines[-1] if lines else "no reason given."
