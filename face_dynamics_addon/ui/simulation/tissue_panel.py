"""How the flesh behaves: a preset, with its controls folded away."""

from typing import Any

from bpy.types import Context, Object, UILayout

from ...properties.tissue import tissue_settings
from ...scene.character import find_face, mesh_of
from ..base.panels import FacePanel, RowList, folded, paragraph
from .softness_panel import draw_softness


class TissuePanel(FacePanel):
    bl_idname = "FACE_DYNAMICS_PT_tissue"
    bl_label = "Tissue"
    bl_options = folded()  # so that Simulate, below it, is on the screen

    def draw_header_preset(self, context: Context) -> None:
        self.layout.prop(tissue_settings(find_face(context)), "preset", text="")

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        settings = tissue_settings(face)
        column = layout.column(align=True)
        for name in ("amount", "speed", "damping"):
            column.prop(settings, name, slider=True)
        column = layout.column(align=True)
        for name in ("fullness", "slack"):
            column.prop(settings, name, slider=True)


class TissueDetailPanel(FacePanel):
    bl_parent_id = TissuePanel.bl_idname
    bl_options = folded()


class ForcesPanel(TissueDetailPanel):
    bl_idname = "FACE_DYNAMICS_PT_forces"
    bl_label = "Forces"

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        settings = tissue_settings(face)
        column = layout.column(align=True)
        column.prop(settings, "inertia", slider=True)
        column.prop(settings, "gravity", slider=True)
        layout.prop(settings, "time_scale", slider=True)
        layout.prop(settings, "contact")


class FleshPanel(TissueDetailPanel):
    bl_idname = "FACE_DYNAMICS_PT_flesh"
    bl_label = "Softness and Mass"

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        settings = tissue_settings(face)
        draw_softness(layout, context)
        layout.use_property_split = True
        layout.prop_search(settings, "softness_group", face, "vertex_groups")
        layout.prop_search(settings, "mass_group", face, "vertex_groups")
        layout.prop(settings, "head_width")


class KeyRoleList(RowList):
    bl_idname = "FACE_DYNAMICS_UL_key_roles"

    def draw_row(self, layout: UILayout, settings: Any, override: Any) -> None:
        row = layout.split(factor=0.6, align=True)
        if keys := mesh_of(settings.id_data).shape_keys:
            row.prop_search(override, "name", keys, "key_blocks", text="", icon="SHAPEKEY_DATA")
        else:
            row.label(text=override.name, icon="ERROR", translate=False)
        row.prop(override, "role", text="")


class KeyRolesPanel(TissueDetailPanel):
    bl_idname = "FACE_DYNAMICS_PT_key_roles"
    bl_label = "Key Roles"

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        settings = tissue_settings(face)
        paragraph(
            layout, context, "Eyes, jaw, tongue and correctives follow your animation exactly. List exceptions here."
        )
        row = layout.row()
        row.template_list(KeyRoleList.bl_idname, "", settings, "key_roles", settings, "active_key_role", rows=2)
        buttons = row.column(align=True)
        buttons.operator("face_dynamics.add_key_role", text="", icon="ADD")
        buttons.operator("face_dynamics.remove_key_role", text="", icon="REMOVE")
