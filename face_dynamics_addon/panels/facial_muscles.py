"""The offer of facial muscles, to a head that has few keys or none."""

from bpy.types import Context, Object, UILayout

from ..scene.character import find_face, key_names
from .base import FacePanel, main_row, paragraph

_RIGGED = 40  # A face with this many keys plays a take as it is.


class FacialMusclesPanel(FacePanel):
    bl_idname = "FACE_DYNAMICS_PT_facial_muscles"
    bl_label = "Bare Head"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return super().poll(context) and len(key_names(find_face(context))) < _RIGGED

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        paragraph(layout, context, "Five clicks give a sculpt or a scan its muscles, a jaw and eyelids.")
        main_row(layout).operator("face_dynamics.add_facial_muscles", icon="MONKEY")


CLASSES = (FacialMusclesPanel,)
