"""A still copy of a model in a scene of its own, for Blender's exporters to write."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import cast
from uuid import uuid4

import bpy
from bpy.types import ID, Armature, ArmatureModifier, Context, Mesh, Object, Scene
from mathutils import Matrix

from ..scene.character import keys_of, mesh_of
from ..scene.mesh.shape_keys import positions, write_key
from .contents import ExportContents, Node, skin_of
from .modifiers import apply_modifiers


class StandIns:
    """The copies. The originals still hold their names, so each copy has a token, to be replaced in the file."""

    def __init__(self) -> None:
        self.originals: dict[str, ID] = {}
        self.made: list[ID] = []
        self.left_out: set[str] = set()
        """The names of the modifiers that render and that the copies lack."""
        self._mark = uuid4().hex

    def token(self, original: ID) -> str:
        token = f"{self._mark}{len(self.originals):06}"
        self.originals[token] = original
        return token

    def real_names(self, text: str) -> str:
        """The text, with the original's name for each token."""
        return re.sub(rf"{self._mark}\d{{6}}", lambda token: self.originals[token[0]].name, text)

    def node(self, names: list[str]) -> Node:
        """What a node of the file stands for, given its name and those above it, nearest first."""
        owner = next(name for name in names if name in self.originals)
        return Node(cast(Object, self.originals[owner]), "" if owner == names[0] else names[0])


@contextmanager
def standing_in(context: Context, model: ExportContents) -> Iterator[StandIns]:
    """Inside the block, the context's scene holds the model alone: its bones at rest, all else at the first frame."""
    scene, window, stand_ins = cast(Scene, context.scene), context.window, StandIns()
    with ExitStack() as afterwards:
        afterwards.callback(bpy.data.batch_remove, stand_ins.made)
        stage = bpy.data.scenes.new(stand_ins.token(scene))
        afterwards.callback(bpy.data.scenes.remove, stage)
        stage.frame_start, stage.frame_end = 1, 2
        stage.render.fps, stage.render.fps_base = scene.render.fps, scene.render.fps_base
        stage.unit_settings.system = scene.unit_settings.system
        stage.unit_settings.scale_length = scene.unit_settings.scale_length
        afterwards.callback(setattr, window, "view_layer", window.view_layer)
        afterwards.callback(setattr, window, "scene", window.scene)
        window.scene = stage
        afterwards.enter_context(context.temp_override(scene=stage, view_layer=stage.view_layers[0]))

        # Blender's FBX importer leaves a second armature without its meshes if a mesh comes before it.
        copies = {obj: _copy(obj, stand_ins) for obj in sorted(model.objects, key=lambda obj: obj.type == "MESH")}
        for obj, copy in copies.items():
            stage.collection.objects.link(copy)
            if obj.type == "ARMATURE":
                _set_bones(
                    context, copy, {n.bone: p.bone for n, p in model.parents.items() if p and n.obj == obj == p.obj}
                )
        for obj, copy in copies.items():
            _place(obj, model, copies)
            if obj.type == "MESH":
                _set_geometry(obj, copy, model, stand_ins)
                _set_skin(obj, copy, copies)
        stage.view_layers[0].update()
        yield stand_ins


def _copy(obj: Object, stand_ins: StandIns) -> Object:
    """Anything but a mesh or an armature is there only as a parent, and becomes an empty."""
    data = None
    if isinstance(obj.data, Mesh | Armature):
        data = cast(Mesh | Armature, obj.data.copy())
        if data.override_library:  # The copy of an override is one too, and cannot enter Edit Mode.
            data.make_local(clear_liboverride=True)
        stand_ins.made.append(data)
        data.name = stand_ins.token(obj.data)
        data.animation_data_clear()
    stand_ins.made.append(copy := bpy.data.objects.new(stand_ins.token(obj), data))
    for own, slot in zip(copy.material_slots, obj.material_slots, strict=False):
        own.material = slot.material
    return copy


def _set_bones(context: Context, copy: Object, parents: dict[str, str]) -> None:
    armature = cast(Armature, copy.data)
    armature.use_mirror_x = False
    context.view_layer.objects.active = copy
    with context.temp_override(active_object=copy, object=copy):
        bpy.ops.object.mode_set(mode="EDIT")
        bones = armature.edit_bones
        for bone in bones:
            bone.use_connect, bone.parent = False, None
        for bone in [bone for bone in bones if bone.name not in parents]:
            bones.remove(bone)
        for bone in bones:
            bone.parent = bones.get(parents[bone.name])
        bpy.ops.object.mode_set(mode="OBJECT")


def _place(obj: Object, model: ExportContents, copies: dict[Object, Object]) -> None:
    copy, local = copies[obj], Matrix(model.transforms[Node(obj)][0].tolist())
    if parent := model.parents[Node(obj)]:
        copy.parent = copies[parent.obj]
        if parent.bone:
            copy.parent_type, copy.parent_bone = "BONE", parent.bone
            bone = cast(Armature, copy.parent.data).bones[parent.bone]
            bone.use_relative_parent = False
            local = Matrix.Translation((0, -bone.length, 0)) @ local  # Blender measures from the bone's tail.
    copy.matrix_basis = local


def _set_geometry(obj: Object, copy: Object, model: ExportContents, stand_ins: StandIns) -> None:
    """Each target is relative to the basis and has no vertex group, since engines know of neither."""
    if keys := keys_of(copy):
        keys.animation_data_clear()  # Removing a key would remove its curves from the original's action.
        keys.use_relative = True
        for block in reversed(keys.key_blocks[1:]):
            copy.shape_key_remove(block)
        mesh_of(copy).vertices.foreach_set("co", positions(keys.reference_key).ravel())
    shapes = [target.scale * target.key.offsets for target in model.targets[obj]]
    left_out = {each.name for each in obj.modifiers if each.show_render and each.type != "ARMATURE"}
    if modified := apply_modifiers(obj, mesh_of(copy), shapes, bool(skin_of(obj))):
        stand_ins.made.append(modified.mesh)
        modified.mesh.name = stand_ins.token(mesh_of(obj))
        copy.data, shapes = modified.mesh, modified.offsets
        left_out.difference_update(modified.applied)
    stand_ins.left_out |= left_out
    for target, offsets in zip(model.targets[obj], shapes, strict=True):
        first = float(target.weights[0])
        write_key(copy, target.name, offsets, (min(first, 0), max(first, 1)))
        mesh_of(copy).shape_keys.key_blocks[-1].value = first


def _set_skin(obj: Object, copy: Object, copies: dict[Object, Object]) -> None:
    armature = skin_of(obj)
    if not armature or armature not in copies:
        return
    cast(ArmatureModifier, copy.modifiers.new("Armature", "ARMATURE")).object = copies[armature]
    for bone in cast(Armature, copies[armature].data).bones:
        if not bone.use_deform and (group := copy.vertex_groups.get(bone.name)):
            copy.vertex_groups.remove(group)
