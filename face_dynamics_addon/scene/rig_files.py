"""Opening the rig of a render job, choosing its face, and saving the result somewhere else."""

from pathlib import Path
from typing import Any, cast

import bpy
from bpy.types import Object, Scene

from ...core.dynamics.roles import Part, part_of
from ...core.errors import FaceDynamicsError
from ...core.files import atomic_path
from .character import find_face, key_names
from .sample_head import add_sample_head
from .video import quietly

_IMPORTERS = {".glb": "gltf", ".gltf": "gltf", ".fbx": "fbx"}
_MOST_NAMED = 5


def open_rig(path: Path | None) -> Scene:
    """Close the open file for a rig's, or for the sample head. No script in the file runs."""
    if path and not path.is_file():
        raise FaceDynamicsError(f"There is no rig at {path}. Check the path.")
    with quietly(f"open {path or 'the sample head'}"):
        if path and path.suffix.lower() == ".blend":
            bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), use_scripts=False)
            bpy.ops.file.make_paths_absolute()  # The result is saved in one folder, and then moved to another.
        else:
            bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
            if path:
                getattr(cast(Any, bpy.ops).import_scene, _IMPORTERS[path.suffix.lower()])(filepath=str(path.absolute()))
            else:
                add_sample_head(bpy.context)
        if bpy.context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
    return cast(Scene, bpy.context.scene)


def rig_notes() -> list[str]:
    """What the open file lacks that its author would expect to see."""
    notes = []
    files = [each for each in (*bpy.data.libraries, *bpy.data.images) if each.users and not each.packed_file]
    paths = (bpy.path.abspath(each.filepath, library=each.library) for each in files if _is_one_file(each))
    if missing := sorted({Path(path).name for path in paths if path and not Path(path).exists()}):
        notes.append(f"{len(missing)} of the rig's files are missing, such as {', '.join(missing[:_MOST_NAMED])}.")
    if bpy.app.autoexec_fail:
        notes.append(f"The rig's scripts and Python drivers were not run: {bpy.app.autoexec_fail_message}.")
    return notes


def choose_face(name: str | None) -> Object:
    """Make active the face of the named object's character. By default, that of the mesh with most expressions."""
    layer = bpy.context.view_layer
    keyed = [obj for obj in layer.objects if obj.type == "MESH" and key_names(obj)]
    if name and name not in layer.objects:
        choices = ", ".join(f'"{obj.name}"' for obj in keyed[:_MOST_NAMED]) or "none"
        raise FaceDynamicsError(f'The rig has no object called "{name}". Its meshes with shape keys: {choices}.')
    if not name and not keyed:
        raise FaceDynamicsError("No mesh of the rig has shape keys. Export it with them, or name its face with --face.")
    layer.objects.active = layer.objects[name] if name else max(keyed, key=_claim)
    face = layer.objects.active = find_face(bpy.context)
    return face


def save_copy(scene: Scene, path: Path) -> None:
    """Save the open file so that it opens on its first frame."""
    scene.frame_set(scene.frame_start)
    with atomic_path(path) as scratch, quietly(f"save {path.name}"):
        bpy.ops.wm.save_as_mainfile(filepath=str(scratch), copy=True, compress=True, relative_remap=False)


def _claim(obj: Object) -> tuple[bool, int, bool, int]:
    names = key_names(obj)
    expressions = sum(part_of(name) not in (Part.UNKNOWN, Part.BODY) for name in names)
    return not obj.hide_render, expressions, obj == bpy.context.view_layer.objects.active, len(names)


def _is_one_file(owner: bpy.types.Library | bpy.types.Image) -> bool:
    return isinstance(owner, bpy.types.Library) or owner.source in {"FILE", "MOVIE"}
