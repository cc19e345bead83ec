"""The offer to make a face whole, while it is a half under a Mirror modifier."""

from bpy.types import Context, Object, UILayout

from ...scene.character import find_face
from ...scene.mesh.reading import mirror_modifiers
from ..base.panels import FacePanel, main_row, paragraph


class HalfFacePanel(FacePanel):
    bl_idname = "FACE_DYNAMICS_PT_half_face"
    bl_label = "Half Face"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and bool(mirror_modifiers(find_face(context)))

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        paragraph(layout, context, "Under a Mirror modifier, the two sides cannot move apart.")
        main_row(layout).operator("face_dynamics.make_whole", icon="MOD_MIRROR")
