"""What the scene may do to the face: colliders, the character's own hands, and force fields."""

from bpy.types import Context, Object, UILayout

from ...properties.tissue import tissue_settings
from ..base.panels import FacePanel, folded


class TouchPanel(FacePanel):
    bl_idname = "FACE_DYNAMICS_PT_touch"
    bl_label = "Touch and Wind"
    bl_options = folded()

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        settings = tissue_settings(face)
        for switch, detail, text in (
            ("use_colliders", "collider_collection", ""),
            ("use_fields", "field_weight", "Weight"),
        ):
            row = layout.row()
            row.prop(settings, switch)
            beside = row.row()
            beside.active = getattr(settings, switch)
            beside.prop(settings, detail, text=text)
        layout.prop(settings, "self_touch")
        column = layout.column(align=True)
        column.prop(settings, "grip", slider=True)
        column.prop(settings, "lip_stickiness", slider=True)
        layout.prop(settings, "touch_tolerance")
