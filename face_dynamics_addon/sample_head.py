"""Building the sample head in a scene."""

from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Armature, Collection, Context, Material, Mesh, Object

from ..core.arrays import Floats
from ..core.sample_head import Bone, SampleMaterial, SampleMesh, read_head
from .scene.bounds import world_box
from .scene.character import key_names
from .scene.mesh.shape_keys import drive, write_key
from .scene.node_trees import new_material

COLOUR_ATTRIBUTE = "Color"

_RINGS = {"neck": (0.085, 0.0), "head": (0.06, 0.16)}  # radius and height in metres: in reach, and off the face


def add_sample_head(context: Context) -> Object:
    """Add a new character at the 3D cursor, and return its face, which is active and alone selected."""
    head = read_head()
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for selected in context.selected_objects:
        selected.select_set(False)
    collection = bpy.data.collections.new("Sample Head")
    context.scene.collection.children.link(collection)
    rig = _add_rig(context, collection, head.bones)
    face, *others = (_add_part(collection, part, rig) for part in head.parts)
    for other in others:  # One slider moves skin, teeth and lashes.
        for name in key_names(other):
            drive(face, other, name)
    face.select_set(True)
    context.view_layer.objects.active = face
    context.view_layer.update()
    return face


def lift_above_meshes(context: Context, face: Object) -> None:
    """Lift a new head onto any mesh that would hide it, such as the cube of a new scene."""
    rig = face.parent
    for obj in context.visible_objects:
        if obj.type == "MESH" and obj.parent != rig:
            low, high = world_box(obj)
            crown = np.array(rig.location) + np.array([0, 0, face.dimensions.z])
            if (low < crown).all() and (crown < high).all():
                rig.location.z = high[2]
    context.view_layer.update()


def _add_rig(context: Context, collection: Collection, bones: list[Bone]) -> Object:
    armature: Armature = bpy.data.armatures.new("Head Rig")
    armature.display_type = "STICK"
    rig = bpy.data.objects.new("Head Rig", armature)
    rig.location = context.scene.cursor.location
    collection.objects.link(rig)
    context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in bones:
        made = armature.edit_bones.new(bone.name)
        made.head, made.tail = bone.head, bone.tail
        made.parent = armature.edit_bones[bone.parent] if bone.parent else None
    bpy.ops.object.mode_set(mode="OBJECT")
    ring = bpy.data.objects.new("Head Rig Control", None)
    ring.empty_display_type = "CIRCLE"
    for name, (radius, along) in _RINGS.items():
        control = rig.pose.bones[name]
        control.custom_shape, control.use_custom_shape_bone_size = ring, False
        control.custom_shape_scale_xyz, control.custom_shape_translation = (radius,) * 3, (0, along, 0)
    rig.select_set(False)
    return rig


def _add_part(collection: Collection, part: SampleMesh, rig: Object) -> Object:
    obj = bpy.data.objects.new(part.name, _make_mesh(part))
    obj.parent = rig
    collection.objects.link(obj)
    obj.shape_key_add(name="Basis")
    for name, offsets in part.keys.items():
        write_key(obj, name, offsets, (0, 1))
    for bone, weights in part.weights.items():
        _add_group(obj, bone, weights)
    cast(bpy.types.ArmatureModifier, obj.modifiers.new("Armature", "ARMATURE")).object = rig
    return obj


def _add_group(obj: Object, name: str, weights: Floats) -> None:
    group = obj.vertex_groups.new(name=name)
    for weight in np.unique(weights[weights > 0]):
        group.add(np.flatnonzero(weights == weight).tolist(), float(weight), "REPLACE")


def _make_mesh(part: SampleMesh) -> Mesh:
    mesh = bpy.data.meshes.new(part.name)
    mesh.vertices.add(len(part.points))
    mesh.vertices.foreach_set("co", part.points.ravel())
    mesh.loops.add(part.quads.size)
    mesh.loops.foreach_set("vertex_index", part.quads.ravel())
    mesh.polygons.add(len(part.quads))
    mesh.polygons.foreach_set("loop_start", np.arange(0, part.quads.size, 4, dtype=np.int32))
    mesh.polygons.foreach_set("material_index", part.slots)
    mesh.update(calc_edges=True)
    mesh.shade_smooth()
    if part.uvs.size:
        mesh.uv_layers.new(name="UVMap").uv.foreach_set("vector", part.uvs.ravel())
    colours = cast(Any, mesh.color_attributes.new(COLOUR_ATTRIBUTE, "FLOAT_COLOR", "POINT"))
    colours.data.foreach_set("color", np.insert(part.colours, 3, 1, axis=1).ravel())
    mesh.color_attributes.active_color_index = mesh.color_attributes.render_color_index = 0
    for spec in part.materials:
        mesh.materials.append(_make_material(spec))
    return mesh


def _make_material(spec: SampleMaterial) -> Material:
    """A Principled shader coloured by the mesh, which is a form that glTF keeps whole."""
    base = (*spec.colour, 1)  # FBX takes this one
    inputs = {"Base Color": base, "Roughness": spec.roughness, "Specular IOR Level": spec.specular}
    material, shader = new_material(spec.name, base, inputs)
    material.roughness, material.specular_intensity, tree = spec.roughness, spec.specular, shader.id_data
    colour = tree.nodes.new("ShaderNodeVertexColor")
    colour.layer_name = COLOUR_ATTRIBUTE
    colour.location = shader.location.x - 250, shader.location.y
    tree.links.new(colour.outputs["Color"], shader.inputs["Base Color"])
    return cast(Material, material)
