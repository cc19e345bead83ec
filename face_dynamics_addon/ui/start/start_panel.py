"""The sidebar's welcome, while nothing that looks like a rigged face is selected."""

from bpy.types import Context

from ...scene.character import armature_of, find_face, mesh_of
from ..base.panels import SidebarPanel, main_row, paragraph, why_no_face


class StartPanel(SidebarPanel):
    bl_idname = "FACE_DYNAMICS_PT_start"
    bl_label = "Get Started"

    @classmethod
    def poll(cls, context: Context) -> bool:
        if why_no_face(context):
            return True
        face = find_face(context)  # A bare mesh can be painted, but on a first visit it is Blender's cube.
        return not mesh_of(face).shape_keys and not armature_of(face)

    def draw(self, context: Context) -> None:
        assert self.layout
        paragraph(self.layout, context, why_no_face(context) or "Paint on the selected mesh, or try the sample head.")
        if context.mode == "OBJECT":
            main_row(self.layout).operator("face_dynamics.add_sample_head", icon="USER")
