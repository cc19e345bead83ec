"""The sidebar while there is no face to work on."""

from bpy.types import Context

from .base import SidebarPanel, main_row, paragraph, why_no_face


class StartPanel(SidebarPanel):
    bl_idname = "FACE_DYNAMICS_PT_start"
    bl_label = "Face Dynamics"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return why_no_face(context) is not None

    def draw(self, context: Context) -> None:
        assert self.layout
        paragraph(self.layout, context, why_no_face(context) or "")
        if context.mode == "OBJECT":
            main_row(self.layout).operator("face_dynamics.add_sample_head", icon="USER")


CLASSES = (StartPanel,)
