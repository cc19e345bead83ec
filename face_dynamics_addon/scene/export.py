"""One glTF or FBX clip of a whole character, through Blender's own exporters."""

import base64
import json
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

import bpy
from bpy.types import Collection, Context, Mesh, Object, Scene

from ...core.errors import FaceDynamicsError
from ...core.files import atomic_path
from . import bakes
from .bake_record import existing_keys, keys_of
from .character import armature_of, companions, key_names, mesh_of
from .copies import swap_meshes
from .keys import write_key
from .meshes import read_shapes
from .stepping import frame_kept


def export_clip(context: Context, face: Object, path: Path) -> list[str]:
    """Write the face's character over the scene's frame range, with its bake if it has one. Returns warnings."""
    if path.suffix.lower() not in _WRITERS:
        raise FaceDynamicsError(f'Cannot tell a format from "{path.name}". End the name in .glb, .gltf or .fbx.')
    addon, write = _WRITERS[path.suffix.lower()]
    if addon not in context.preferences.addons:
        raise FaceDynamicsError(f"Blender's exporter is turned off. Enable {addon} in Preferences > Add-ons.")
    objects = _character(context, face)
    with ExitStack() as afterwards:
        scratch = afterwards.enter_context(atomic_path(path))
        afterwards.enter_context(_workspace_kept(context))
        if bakes.has_bake(face) and not bakes.is_baked(face):
            bakes.show_bake(face)
            afterwards.callback(bakes.show_source, face)
        afterwards.enter_context(_plain_keys(objects))
        collection = bpy.data.collections.new(face.name)  # Unlike a selection, it can hold hidden objects.
        afterwards.callback(bpy.data.collections.remove, collection)
        for obj in objects:
            collection.objects.link(obj)
        try:
            write(collection, scratch)
        except RuntimeError as error:
            raise FaceDynamicsError(f"Blender could not export {path.name}: {_last_line(error)}") from error
    return _warnings(face, objects)


def _warnings(face: Object, objects: list[Object]) -> list[str]:
    notes = [] if bakes.has_bake(face) else ["The face has no bake, so the clip holds your animation unsimulated."]
    modifiers = {each.name for obj in objects for each in obj.modifiers if each.show_render and each.type != "ARMATURE"}
    if modifiers:
        notes.append(f"To keep the shape keys, these modifiers were left out: {', '.join(sorted(modifiers))}.")
    return notes


def _character(context: Context, face: Object) -> list[Object]:
    """The meshes that render, their armatures, and all that they hang from."""
    found = [face, *(obj for obj in companions(face) if not obj.hide_render and obj.name in context.view_layer.objects)]
    for obj in found:  # The list grows as it is walked.
        found.extend({above for above in (obj.parent, armature_of(obj)) if above and above not in found})
    return found


@contextmanager
def _workspace_kept(context: Context) -> Iterator[None]:
    """Work in Object Mode, then put back the mode, the active object and the frame."""
    layer = context.view_layer
    active = layer.objects.active
    mode = active.mode if active else "OBJECT"
    if mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    try:
        with frame_kept(cast(Scene, context.scene)):
            yield
    finally:
        layer.objects.active = active
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)


@contextmanager
def _plain_keys(objects: list[Object]) -> Iterator[None]:
    """Stand in for meshes whose keys have a vertex group or a relative key, of which engines know nothing."""
    special = {obj: names for obj in objects if keys_of(obj) and (names := _special_keys(obj))}
    meshes = {obj: mesh_of(obj) for obj in special}
    copies = {obj: cast(Mesh, mesh.copy()) for obj, mesh in meshes.items()}
    swap_meshes(objects, copies)
    try:
        for obj, names in special.items():
            keys = existing_keys(obj)
            for name, offsets in zip(names, read_shapes(obj, names), strict=True):
                block = keys.key_blocks[name]
                block.vertex_group, block.relative_key = "", keys.reference_key
                write_key(obj, name, offsets, (block.slider_min, block.slider_max))
        yield
    finally:
        swap_meshes(objects, meshes)
        bpy.data.batch_remove(list(copies.values()))


def _special_keys(obj: Object) -> list[str]:
    keys = existing_keys(obj)
    blocks = (keys.key_blocks[name] for name in key_names(obj))
    return [block.name for block in blocks if block.vertex_group or block.relative_key != keys.reference_key]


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
