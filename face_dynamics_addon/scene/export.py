"""One glTF or FBX clip of a whole character, through Blender's own exporters."""

import base64
import json
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

import bpy
from bpy.types import Collection, Context, Object

from ...core.errors import FaceDynamicsError
from ...core.files import atomic_path
from . import bakes
from .character import armature_of, companions


def export_clip(context: Context, face: Object, path: Path) -> str:
    """Write the face's character over the scene's frame range, with its bake if it has one. Returns a summary."""
    if path.suffix.lower() not in _WRITERS:
        raise FaceDynamicsError(f'Cannot tell a format from "{path.name}". End the name in .glb, .gltf or .fbx.')
    addon, write = _WRITERS[path.suffix.lower()]
    if addon not in context.preferences.addons:
        raise FaceDynamicsError(f"Blender's exporter is turned off. Enable {addon} in Preferences > Add-ons.")
    scene, objects = context.scene, _character(context, face)
    with ExitStack() as afterwards:
        scratch = afterwards.enter_context(atomic_path(path))
        afterwards.enter_context(_workspace_kept(context))
        if bakes.has_bake(face) and not bakes.is_baked(face):
            bakes.show_bake(face)
            afterwards.callback(bakes.show_source, face)
        collection = bpy.data.collections.new(face.name)  # Unlike a selection, it can hold hidden objects.
        afterwards.callback(bpy.data.collections.remove, collection)
        for obj in objects:
            collection.objects.link(obj)
        try:
            write(collection, scratch)
        except RuntimeError as error:
            raise FaceDynamicsError(f"Blender could not export {path.name}: {_last_line(error)}") from error
    meshes = sum(obj.type == "MESH" for obj in objects)
    summary = (
        f"Exported {meshes} mesh{'es' * (meshes > 1)}, frames {scene.frame_start} to {scene.frame_end}, to {path}."
    )
    return summary if bakes.has_bake(face) else f"{summary} The face is not simulated: this is your own animation."


def _character(context: Context, face: Object) -> list[Object]:
    """The meshes that render, their armatures, and all that they hang from."""
    found = [face, *(obj for obj in companions(face) if not obj.hide_render and obj.name in context.view_layer.objects)]
    for obj in found:  # The list grows as it is walked.
        found.extend({above for above in (obj.parent, armature_of(obj)) if above and above not in found})
    return found


@contextmanager
def _workspace_kept(context: Context) -> Iterator[None]:
    """Work in Object Mode, then put back the mode, the active object and the frame."""
    scene, layer = context.scene, context.view_layer
    active, frame, subframe = layer.objects.active, scene.frame_current, scene.frame_subframe
    mode = active.mode if active else "OBJECT"
    if mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    try:
        yield
    finally:
        layer.objects.active = active
        scene.frame_set(frame, subframe=subframe)
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)


def _last_line(error: Exception) -> str:
    lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
    return lines[-1] if lines else "no reason given."


def _write_glb(collection: Collection, path: Path) -> None:
    cast(Any, bpy.ops).export_scene.gltf(
        filepath=str(path),
        export_format="GLB",
        collection=collection.name,
        use_active_scene=True,
        export_apply=False,  # Applying modifiers would drop the shape keys.
        export_animation_mode="SCENE",  # Samples what plays, through drivers, constraints and NLA.
        export_anim_scene_split_object=False,
        export_bake_animation=True,
        export_frame_range=True,
        export_anim_slide_to_zero=True,
    )


def _write_gltf(collection: Collection, path: Path) -> None:
    """The binary form as one text file. Files beside it could not be replaced in the same step."""
    binary = path.with_suffix(".glb")
    _write_glb(collection, binary)
    data = binary.read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)  # A 12-byte header, then chunks with 8-byte headers.
    document = json.loads(data[20 : 20 + length])
    for buffer in document.get("buffers", ()):
        content = data[28 + length :][: buffer["byteLength"]]
        buffer["uri"] = "data:application/octet-stream;base64," + base64.b64encode(content).decode()
    path.write_text(json.dumps(document), encoding="utf-8")


def _write_fbx(collection: Collection, path: Path) -> None:
    cast(Any, bpy.ops).export_scene.fbx(
        filepath=str(path),
        collection=collection.name,
        use_mesh_modifiers=False,
        add_leaf_bones=False,
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0,
        path_mode="COPY",
        embed_textures=True,
    )


_WRITERS = {
    ".glb": ("io_scene_gltf2", _write_glb),
    ".gltf": ("io_scene_gltf2", _write_gltf),
    ".fbx": ("io_scene_fbx", _write_fbx),
}
