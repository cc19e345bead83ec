"""Which bones or objects a take's head motion and gaze go to."""

from bpy.types import Context, Object, UILayout

from ...properties.pose import pose_settings
from ...scene.character import armature_of
from ..base.panels import FacePanel, folded, paragraph
from ..takes.takes_panel import TakesPanel


class PosePanel(FacePanel):
    bl_idname = "FACE_DYNAMICS_PT_pose"
    bl_parent_id = TakesPanel.bl_idname
    bl_label = "Head and Eyes"
    bl_options = folded()

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        settings = pose_settings(face)
        paragraph(layout, context, "For the next take that you import. What you leave empty is found for you.")
        layout.prop(settings, "neck_share")
        layout.prop(settings, "eye_range")
        layout.use_property_split = True
        for role, label in (("head", "Head"), ("neck", "Neck"), ("left_eye", "Left Eye"), ("right_eye", "Right Eye")):
            target, column = getattr(settings, role), layout.column(align=True)
            column.prop(target, "object", text=label)
            owner = target.object or armature_of(face)
            if owner and owner.type == "ARMATURE":
                column.prop_search(target, "bone", owner.data, "bones", text=" ")
            elif target.bone and not owner:
                column.prop(target, "bone", text=" ", icon="ERROR")
        column = layout.column(align=True)
        column.prop(settings, "up")
        column.prop(settings, "forward")
