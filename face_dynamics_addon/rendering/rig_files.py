"""Opening the rig of a render job, and choosing its face."""

import glob
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

import bpy
from bpy.types import Object, Scene

from ...core.errors import FaceDynamicsError
from ...core.phrases import listing
from ..sample_head import add_sample_head
from ..scene.character import character_meshes, count_face_keys, find_face, key_names
from ..scene.console import quietly

# Blender 5.0's importer add-on fails on an FBX file that holds a light. Its built-in importer reads one.
_FBX = "wm.fbx_import" if (5, 0, 0) <= bpy.app.version < (5, 1, 0) else "import_scene.fbx"
_IMPORTERS = {".glb": "import_scene.gltf", ".gltf": "import_scene.gltf", ".fbx": _FBX}
_TILE = "<UDIM>"


def open_rig(path: Path | None) -> Scene:
    """Close the open file for a rig's, or for the sample head. No script in the file runs."""
    if path and not path.is_file():
        raise FaceDynamicsError(f"There is no rig at {path}. Check the path.")
    with quietly(f"open {path or 'the sample head'}"):
        if path and path.suffix.lower() == ".blend":
            bpy.ops.wm.open_mainfile(filepath=str(path.absolute()), use_scripts=False)
        else:
            bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
            if path:
                attrgetter(_IMPORTERS[path.suffix.lower()])(bpy.ops)(filepath=str(path.absolute()))
            else:
                add_sample_head(bpy.context)
        if bpy.context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
    return cast(Scene, bpy.context.scene)


def linked_files() -> list[Path]:
    """The libraries, textures and sounds that the open file points to, whether or not they are there."""
    paths = {path for path in map(Path, bpy.utils.blend_paths(absolute=True)) if path.is_absolute()}
    tiled = (path for path in paths if _TILE in path.name)
    tiles = {tile for path in tiled for tile in path.parent.glob(glob.escape(path.name).replace(_TILE, "[0-9]" * 4))}
    return sorted(paths | tiles)


def rig_notes() -> list[str]:
    """What the open file lacks that its author would expect to see."""
    notes = []
    files = (*bpy.data.libraries, *bpy.data.images)
    if missing := sorted({bpy.path.basename(each.filepath) for each in files if each.users and _is_missing(each)}):
        notes.append(f"Some of the rig's files are missing: {listing(missing)}.")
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
    layer, keyed = bpy.context.view_layer, _keyed_meshes()
    if name and (name not in layer.objects or layer.objects[name].type not in {"MESH", "ARMATURE", "EMPTY"}):
        choices = _listed(keyed) or "none"
        raise FaceDynamicsError(f'The rig has no character called "{name}". Its meshes with shape keys: {choices}.')
    if not name and not (keyed := keyed or _skinned_meshes()):
        if any(obj.instance_collection for obj in layer.objects) and bpy.data.shape_keys:
            raise FaceDynamicsError(
                "The rig's shape keys are inside a collection instance, where they cannot be keyed. "
                "Append the character, or give its own file as the rig."
            )
        raise FaceDynamicsError(
            "No mesh of the rig has shape keys or bones. Export it with them, or name its face with --face."
        )
    layer.objects.active = layer.objects[name] if name else max(keyed, key=_face_rank)
    face = layer.objects.active = find_face(bpy.context)
    return face


def other_face_notes(face: Object) -> list[str]:
    """Say which face was chosen, if another character has about as many expressions."""
    own, expressions = {face, *character_meshes(face)}, count_face_keys(face)
    others = (obj for obj in _keyed_meshes() if obj not in own and not obj.hide_render)
    candidates = [obj for obj in others if 2 * count_face_keys(obj) > expressions]
    return [f'The take plays on "{face.name}", not {_listed(candidates)}. Choose with --face.'] if candidates else []


def _keyed_meshes() -> list[Object]:
    return [obj for obj in bpy.context.view_layer.objects if obj.type == "MESH" and key_names(obj)]


def _skinned_meshes() -> list[Object]:
    """The meshes that bones deform, those with most vertex groups first."""
    meshes = (obj for obj in bpy.context.view_layer.objects if obj.type == "MESH" and obj.find_armature())
    return sorted(meshes, key=lambda obj: -len(obj.vertex_groups))


def _listed(objects: list[Object]) -> str:
    return listing([f'"{obj.name}"' for obj in objects])


def _face_rank(obj: Object) -> tuple[bool, int, bool, int]:
    return not obj.hide_render, count_face_keys(obj), obj == bpy.context.view_layer.objects.active, len(key_names(obj))


def _reads_missing(node: Any) -> bool:
    """Whether it is a lost image's node, or the normal map that one feeds."""
    if node.type == "NORMAL_MAP":
        return any(_reads_missing(link.from_node) for link in node.inputs["Color"].links)
    return bool(node.type == "TEX_IMAGE" and node.image and _is_missing(node.image))


def _is_missing(owner: bpy.types.Library | bpy.types.Image) -> bool:
    if owner.packed_file or (isinstance(owner, bpy.types.Image) and owner.source not in {"FILE", "MOVIE"}):
        return False
    return not Path(bpy.path.abspath(owner.filepath, library=owner.library)).exists()
