"""The brush, as a modal operator."""

from typing import TYPE_CHECKING

import bpy
from bpy.types import Context, Event

from ....core.errors import FaceDynamicsError
from ...properties.muscles import brush_settings
from ...scene.character import find_face
from .base import FaceOperator, Status
from .muscles import NewMuscle

if TYPE_CHECKING:
    from ..tools.brush_tool import BrushTool

_running: list["BrushTool"] = []  # at most one; Blender does not cancel an operator whose class is unregistered


class PaintForce(FaceOperator):
    bl_idname = "face_dynamics.paint_force"
    bl_label = "Paint Force"
    bl_description = "Paint the active muscle: drag on the face the way the skin should move"
    bl_options = set()  # each stroke is an undo step of its own  # noqa: RUF012

    @classmethod
    def poll(cls, context: Context) -> bool:
        if _running:
            cls.poll_message_set("The brush is already running. Press Esc to put it down.")
        return not _running and NewMuscle.poll(context)

    def run(self, context: Context) -> str:
        from ...painting import prepare_to_paint
        from ..tools.brush_tool import BrushTool

        if bpy.app.background or not context.window:
            raise FaceDynamicsError("The brush needs a window. In a script, use add_muscle or a PaintSession.")
        notes = prepare_to_paint(find_face(context))
        if notes:
            bpy.ops.ed.undo_push(message=self.bl_label)
        _running.append(BrushTool(context))
        context.window_manager.modal_handler_add(self)
        return " ".join(notes)

    def execute(self, context: Context) -> Status:
        return {"RUNNING_MODAL"} if super().execute(context) == {"FINISHED"} else {"CANCELLED"}

    def invoke(self, context: Context, event: Event) -> Status:
        return self.execute(context)

    def modal(self, context: Context, event: Event) -> Status:
        settings = brush_settings(context)
        try:
            handled = settings.is_painting and _running[0].handle(context, event)
        except FaceDynamicsError as error:
            self.report({"WARNING"}, str(error))
            settings.is_painting = handled = False
        except BaseException:
            self.cancel(context)
            raise
        if settings.is_painting:
            return {"RUNNING_MODAL"} if handled else {"PASS_THROUGH"}
        self.cancel(context)
        return {"FINISHED"} if handled else {"FINISHED", "PASS_THROUGH"}

    def cancel(self, context: Context) -> None:
        _put_down(context)


def _put_down(context: Context) -> None:
    while _running:
        _running.pop().close(context)


CLASSES = (PaintForce,)


def unregister() -> None:
    _put_down(bpy.context)
