"""An operator that needs a face's landmarks, and can ask for them in the viewport."""

from typing import TYPE_CHECKING

import bpy
import numpy as np
from bpy.props import FloatVectorProperty
from bpy.types import Context, Event

from ....core.arrays import Floats
from ....core.errors import FaceDynamicsError
from ....core.fitting.landmarks import LANDMARKS
from ...scene.character import find_face
from .operators import FaceOperator, Status
from .panels import why_no_face

if TYPE_CHECKING:
    from ..tools.landmark_picker import LandmarkPicker

_running: list["LandmarkPicker"] = []  # at most one; Blender does not cancel an operator whose class is unregistered


class LandmarkOperator(FaceOperator):
    """Subclasses call `pick` from `invoke`. It runs the operator once the landmarks are placed."""

    bl_options = {"UNDO"}  # noqa: RUF012

    landmarks: FloatVectorProperty(
        name="Landmarks",
        description=f"In world space: {', '.join(mark.name for mark in LANDMARKS)}. If not given, they are looked for",
        size=(len(LANDMARKS), 3),
        options={"HIDDEN", "SKIP_SAVE"},
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        if _running:
            cls.poll_message_set("Landmarks are being placed. Press Enter to finish, or Esc to cancel.")
        return not _running and super().poll(context)

    def given_landmarks(self) -> Floats | None:
        return np.array([row[:] for row in self.landmarks]) if self.properties.is_property_set("landmarks") else None

    def pick(self, context: Context, remark: str = "") -> Status:
        if bpy.app.background or self.properties.is_property_set("landmarks"):
            return self.execute(context)
        from ..tools.landmark_picker import LandmarkPicker

        try:
            _running.append(LandmarkPicker(context, find_face(context)))
        except FaceDynamicsError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        _running[0].remark = remark
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> Status:
        try:
            status = self._step(context, event, _running[0])
        except BaseException:
            self.cancel(context)
            raise
        if status & {"FINISHED", "CANCELLED"}:
            self.cancel(context)
        return status

    def cancel(self, context: Context) -> None:
        close_picker(context)

    def _step(self, context: Context, event: Event, picker: "LandmarkPicker") -> Status:
        if event.value == "PRESS" and event.type in {"ESC", "RIGHTMOUSE"}:
            return {"CANCELLED"}
        if event.value == "PRESS" and event.type in {"RET", "NUMPAD_ENTER"} and picker.wanted is None:
            if not why_no_face(context) and find_face(context).name == picker.face_name:
                self.landmarks = picker.landmarks.tolist()
                if self.execute(context) == {"FINISHED"}:
                    return {"FINISHED"}
                picker.remark = "That did not work: the status bar says why."
            else:
                picker.remark = f'Select "{picker.face_name}" again, in Object Mode.'
            context.area.tag_redraw()
            return {"RUNNING_MODAL"}
        try:
            return {"RUNNING_MODAL"} if picker.handle(context, event) else {"PASS_THROUGH"}
        except FaceDynamicsError as error:
            picker.remark = str(error)
            return {"RUNNING_MODAL"}


def close_picker(context: Context) -> None:
    while _running:
        _running.pop().close(context)
