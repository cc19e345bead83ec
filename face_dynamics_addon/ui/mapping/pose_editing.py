"""The buttons that find and edit a face's poses."""

from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event, Object

from ....core.errors import FaceDynamicsError
from ....core.phrases import counted, listing
from ...properties.mapping import active_link
from ...scene.mesh.shape_keys import require_editable
from ..base.cursor_progress import cursor_progress
from ..base.landmarks import LandmarkOperator
from ..base.operators import FaceOperator, Status

_CHANNEL: dict[str, Any] = {
    "name": "Channel",
    "description": "An ARKit name, such as mouthSmileLeft. By default, the channel of the active link",
    "options": {"HIDDEN", "SKIP_SAVE"},
}


def _channel(face: Object, given: str) -> str:
    if not (channel := given or ((link := active_link(face)) and link.channel)):
        raise FaceDynamicsError("No link is active. Choose one in the list, or add one.")
    return str(channel)


class FaceFittingOperator(LandmarkOperator):
    """It looks for the face by itself, and asks for landmarks only if it finds none."""

    def invoke(self, context: Context, event: Event) -> Status:
        from ...retarget.posing import NoFaceFound

        if bpy.app.background:
            return self.execute(context)
        try:
            self.report({"INFO"}, self.run(context) or "")
        except NoFaceFound:
            return self.pick(context, "No human face was found, so its landmarks are needed.")
        except FaceDynamicsError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class MeasureRig(FaceFittingOperator):
    """Try the rig's bones and controls to find a pose for each channel. Poses that you have set stay"""

    bl_idname = "face_dynamics.measure_rig"
    bl_label = "Measure Rig"

    def run(self, context: Context) -> str:
        from ...poses import measure_rig

        with cursor_progress(context) as progress:
            links = measure_rig(self.face, self.scene, progress, self.given_landmarks())
        return f"Matched {counted(len(links), 'channel')}"


class SetPose(FaceOperator):
    """Use the face controls, as you have posed them, for this channel. They then go back to where they were"""

    bl_idname = "face_dynamics.set_pose"
    bl_label = "Set Pose"

    channel: StringProperty(**_CHANNEL)

    def run(self, context: Context) -> str:
        from ...poses import set_pose

        pose = set_pose(self.face, self.scene, channel := _channel(self.face, self.channel))
        return f"{channel} now moves {listing(list(dict.fromkeys(control.label for control, _ in pose.offsets)))}"


class MirrorPose(FaceOperator):
    """Give the channel of the other side the mirror image of this pose"""

    bl_idname = "face_dynamics.mirror_pose"
    bl_label = "Mirror Pose"

    channel: StringProperty(**_CHANNEL)

    def run(self, context: Context) -> str:
        from ...poses import mirror_pose

        return f"Mirrored to {mirror_pose(self.face, self.scene, _channel(self.face, self.channel))}"


class AddCorrectiveKey(FaceFittingOperator):
    """Add a shape key that supplies what the bones cannot make of this channel's expression"""

    bl_idname = "face_dynamics.add_corrective_key"
    bl_label = "Add Corrective Key"
    require = staticmethod(require_editable)

    channel: StringProperty(**_CHANNEL)

    def run(self, context: Context) -> str:
        from ...poses import add_corrective_key

        channel = _channel(self.face, self.channel)
        return f'Added "{add_corrective_key(self.face, self.scene, channel, self.given_landmarks())}"'
