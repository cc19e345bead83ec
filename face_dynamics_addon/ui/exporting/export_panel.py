"""Sending the finished clip to an engine."""

from bpy.types import Context, Object, UILayout

from ..base.panels import FacePanel


class ExportPanel(FacePanel):
    bl_idname = "FACE_DYNAMICS_PT_export"
    bl_label = "Export"

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        layout.operator("face_dynamics.export_clip", text="Export glTF or FBX...", icon="EXPORT")
        layout.operator("face_dynamics.export_take", text="Export Take...", icon="EXPORT")
