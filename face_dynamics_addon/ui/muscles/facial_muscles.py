"""Add Facial Muscles: with a window it asks for landmarks, and from a script it takes or finds them."""

import bpy
from bpy.types import Context, Event

from ...scene.mesh.shape_keys import require_editable
from ..base.landmarks import LandmarkOperator, close_picker
from ..base.operators import Status


class AddFacialMuscles(LandmarkOperator):
    bl_idname = "face_dynamics.add_facial_muscles"
    bl_label = "Add Facial Muscles"
    bl_description = "Click a few landmarks to give this head its muscles, a jaw and eyelids, ready to play a take"
    require = staticmethod(require_editable)

    def run(self, context: Context) -> None:
        from ...facial_muscles import add_facial_muscles

        added = add_facial_muscles(self.face, self.given_landmarks())
        summary = f"Added {len(added.muscles)} muscles, and {len(added.exact_keys)} keys for the jaw and eyes"
        self.tell(summary, added.notes)

    def invoke(self, context: Context, event: Event) -> Status:
        return self.pick(context)


def unregister() -> None:
    close_picker(bpy.context)
