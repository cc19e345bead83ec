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
    files = (*bpy.data.libraries, *bpy.data.images)
    if missing := sorted({bpy.path.basename(each.filepath) for each in files if each.users and _is_missing(each)}):
        notes.append(f"The rig's missing files ({len(missing)}) include {', '.join(missing[:_MOST_NAMED])}.")
    if bpy.app.autoexec_fail:
        notes.append(f"The rig's scripts and Python drivers were not run: {bpy.app.autoexec_fail_message}.")
    return notes


def unlink_missing_images() -> None:
    """Let materials show their plain values in place of lost textures, which render magenta."""
    for tree in filter(None, (material.node_tree for material in bpy.data.materials)):
        for shader in (node for node in tree.nodes if node.type == "BSDF_PRINCIPLED"):
            for link in [link for link in tree.links if link.to_node == shader and _reads_missing(link.from_node)]:
                tree.links.remove(link)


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


def _reads_missing(node: Any) -> bool:
    """Whether it is a lost image's node, or the normal map that one feeds."""
    if node.type == "NORMAL_MAP":
        return any(_reads_missing(link.from_node) for link in node.inputs["Color"].links)
    return bool(node.type == "TEX_IMAGE" and node.image and _is_missing(node.image))


def _is_missing(owner: bpy.types.Library | bpy.types.Image) -> bool:
    if owner.packed_file or (isinstance(owner, bpy.types.Image) and owner.source not in {"FILE", "MOVIE"}):
        return False
    return not Path(bpy.path.abspath(owner.filepath, library=owner.library)).exists()
