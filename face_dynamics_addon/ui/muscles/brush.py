"""The brush, as a modal operator."""

from typing import TYPE_CHECKING

import bpy
from bpy.types import Context, Event, Object

from ....core.errors import FaceDynamicsError
from ...properties.muscles import brush_settings
from ...scene.mesh.shape_keys import require_editable
from ..base.operators import FaceOperator, Status

if TYPE_CHECKING:
    from ....core.painting.softness import SoftnessCanvas
    from ..tools.brush_tool import BrushTool

_running: list["BrushTool"] = []  # at most one; Blender does not cancel an operator whose class is unregistered


class BrushOperator(FaceOperator):
    """Subclasses call `pick_up` in `run`."""

    bl_options = set()  # each stroke is an undo step of its own  # noqa: RUF012

    @classmethod
    def require(cls, face: Object) -> None:
        if _running:
            raise FaceDynamicsError("The brush is already running. Press Esc to put it down.")

    def require_window(self, context: Context, in_scripts: str) -> None:
        if bpy.app.background or not context.window:
            raise FaceDynamicsError(f"The brush needs a window. In a script, use {in_scripts}.")

    def pick_up(self, context: Context, paints_softness: bool) -> None:
        from ..tools.brush_tool import BrushTool

        _running.append(BrushTool(context, paints_softness))
        context.window_manager.modal_handler_add(self)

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


class PaintForce(BrushOperator):
    bl_idname = "face_dynamics.paint_force"
    bl_label = "Paint Force"
    bl_description = "Paint the active muscle: drag on the face the way the skin should move"

    @classmethod
    def require(cls, face: Object) -> None:
        super().require(face)
        require_editable(face)

    def run(self, context: Context) -> str:
        from ...painting import prepare_to_paint

        self.require_window(context, "add_muscle or a PaintSession")
        notes = prepare_to_paint(self.face)
        if notes:
            bpy.ops.ed.undo_push(message=self.bl_label)
        self.pick_up(context, paints_softness=False)
        return " ".join(notes)


def softness_canvas() -> "SoftnessCanvas | None":
    """The softness under the running brush, with the stroke in progress."""
    return _running[0].softness_canvas if _running else None


def _put_down(context: Context) -> None:
    while _running:
        _running.pop().close(context)


def unregister() -> None:
    _put_down(bpy.context)
