"""The muscle list and the brush."""

from typing import Any

import bpy
from bpy.types import Context, Object, UILayout

from ...properties.mapping import mapping_settings
from ...properties.muscles import active_muscle, brush_settings, muscles_of
from ...scene.character import key_names, mesh_of
from ..base.panels import FacePanel, RowList, folded, main_row, paragraph

_RIGGED = 40  # A face with this many keys plays a take as it is.


class MuscleList(RowList):
    """Each muscle's name, and its shape key's own slider, which can be keyed and driven."""

    bl_idname = "FACE_DYNAMICS_UL_muscles"

    def draw_row(self, layout: UILayout, mesh: Any, muscle: Any) -> None:
        row = layout.split(factor=0.55)
        row.prop(muscle, "name", text="", emboss=False)
        if key := mesh.shape_keys and mesh.shape_keys.key_blocks.get(muscle.key):
            row.prop(key, "value", text="", slider=True)
        else:
            row.label(text="No key", icon="ERROR")


class MusclesPanel(FacePanel):
    bl_idname = "FACE_DYNAMICS_PT_muscles"
    bl_label = "Muscles"

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        mesh = mesh_of(face)
        layout.label(text=face.name, icon="OUTLINER_OB_MESH", translate=False)
        if len(key_names(face)) < _RIGGED:
            main_row(layout).operator("face_dynamics.add_facial_muscles", icon="MONKEY")
        brush = brush_settings(context)
        if brush.is_painting and not brush.paints_softness:
            main_row(layout).prop(brush, "is_painting", text="Stop Painting", icon="BRUSH_DATA", toggle=1)
        else:
            main_row(layout).operator("face_dynamics.paint_force", text="Paint", icon="BRUSH_DATA")
        layout.row().prop(brush, "mode", expand=True)
        if muscles_of(mesh):  # Below Paint, which would otherwise jump from under the mouse as the list appears.
            _draw_list(layout, mesh)
            layout.prop(mapping_settings(face), "muscle_channel")
        else:
            paragraph(layout, context, "Press Paint, and drag on the face the way the skin should move.")


def _draw_list(layout: UILayout, mesh: bpy.types.Mesh) -> None:
    row = layout.row()
    row.template_list(
        MuscleList.bl_idname, "", mesh, "face_dynamics_muscles", mesh, "face_dynamics_active_muscle", rows=3
    )
    buttons = row.column(align=True)
    buttons.operator("face_dynamics.new_muscle", text="", icon="ADD")
    buttons.operator("face_dynamics.remove_muscle", text="", icon="REMOVE")
    buttons.separator()
    buttons.operator("face_dynamics.duplicate_muscle", text="", icon="DUPLICATE")
    buttons.operator("face_dynamics.mirror_muscle", text="", icon="MOD_MIRROR")
    layout.prop(active_muscle(mesh), "strength", text="Muscle Strength")


def draw_brush_settings(layout: UILayout, context: Context) -> None:
    """What the brushes for muscles and for softness share."""
    brush = brush_settings(context)
    layout.prop(brush, "radius", slider=True)
    row = layout.row(align=True)
    row.prop(brush, "strength")
    row.prop(brush, "use_pressure", text="", icon="STYLUS_PRESSURE")
    layout.prop(brush, "mirror")


class BrushPanel(FacePanel):
    bl_idname = "FACE_DYNAMICS_PT_brush"
    bl_parent_id = MusclesPanel.bl_idname
    bl_label = "Brush"
    bl_options = folded()

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        brush = brush_settings(context)
        draw_brush_settings(layout, context)
        row = layout.row(align=True)
        row.prop(brush, "show_arrows", toggle=1)
        row.prop(brush, "show_heat", toggle=1)
