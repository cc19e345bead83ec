"""Make Whole."""

import bpy
from bpy.props import EnumProperty

from ..base.operators import FaceOperator

_SPLITS = [
    ("AUTO", "Automatic", "Split the keys whose animation then plays as it does now"),
    ("ALWAYS", "Always", "Split them all. Where left and right are animated differently, each side plays its own"),
    ("NEVER", "Never", "Every key goes on moving both sides"),
]


class MakeWhole(FaceOperator):
    bl_idname = "face_dynamics.make_whole"
    bl_label = "Make Whole"
    bl_description = (
        "Apply the Mirror modifier of the face, and of its lashes, brows and teeth, "
        "and keep their shape keys, weights and animation"
    )

    split: EnumProperty(
        name="Split Keys",
        description="Make a key that is named for one side, such as eyeBlinkLeft, into a left and a right key",
        items=_SPLITS,
        options={"SKIP_SAVE"},
    )

    def run(self, context: bpy.types.Context) -> None:
        from ...half_faces import make_whole

        face = self.face
        self.tell(f'"{face.name}" is whole', make_whole(face, self.scene, self.split))
