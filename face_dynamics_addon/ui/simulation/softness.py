"""The operators that paint softness, and the viewport's calls to draw its map."""

import bpy
from bpy.props import BoolProperty, FloatProperty, FloatVectorProperty
from bpy.types import Context, Object, SpaceView3D

from ....core.errors import FaceDynamicsError
from ...face.painted_softness import has_painted_softness, require_paintable
from ...properties.muscles import brush_settings
from ..base.operators import FaceOperator
from ..muscles.brush import BrushOperator, softness_canvas

_handlers: list[object] = []


class PaintSoftness(BrushOperator):
    bl_idname = "face_dynamics.paint_softness"
    bl_label = "Paint Softness"
    bl_description = "Paint where the flesh is loose and where it is firm, starting from the automatic map"

    @classmethod
    def require(cls, face: Object) -> None:
        super().require(face)
        require_paintable(face)

    def run(self, context: Context) -> None:
        self.require_window(context, "set_softness")
        self.pick_up(context, paints_softness=True)


class SetSoftness(FaceOperator):
    bl_idname = "face_dynamics.set_softness"
    bl_label = "Set Softness"
    bl_description = "Make the flesh around one place as loose or as firm as you say"

    location: FloatVectorProperty(
        name="Location", description="A point on the skin, in world space", subtype="TRANSLATION"
    )
    radius: FloatProperty(
        name="Radius", description="How far along the skin the change fades out", default=0.03, subtype="DISTANCE"
    )
    softness: FloatProperty(
        name="Softness", description="At 0 the skin rides the bone, and 1 is the loosest flesh", default=1, min=0, max=1
    )
    mirror: BoolProperty(name="Mirror", description="Paint the other side of the face too")

    def run(self, context: Context) -> None:
        from ...softness import set_softness

        set_softness(self.face, self.location, self.radius, self.softness, self.mirror)


class ResetSoftness(FaceOperator):
    bl_idname = "face_dynamics.reset_softness"
    bl_label = "Reset Softness"
    bl_description = "Remove all the softness that you painted, and go back to the automatic map"

    @classmethod
    def require(cls, face: Object) -> None:
        require_paintable(face)
        if not has_painted_softness(face):
            raise FaceDynamicsError(f'No softness is painted on "{face.name}".')

    def run(self, context: Context) -> None:
        from ...softness import reset_softness

        reset_softness(self.face)


def _draw(is_legend: bool) -> None:
    """While the brush runs, the face shows what is being painted."""
    context = bpy.context
    brush = brush_settings(context)
    shown = brush.paints_softness if brush.is_painting else brush.show_softness
    if shown and context.space_data.overlay.show_overlays:
        from ..tools.softness_map import draw_legend, draw_map

        (draw_legend if is_legend else draw_map)(context, softness_canvas())


def register() -> None:
    for is_legend, stage in ((False, "POST_VIEW"), (True, "POST_PIXEL")):
        _handlers.append(SpaceView3D.draw_handler_add(_draw, (is_legend,), "WINDOW", stage))


def unregister() -> None:
    while _handlers:
        SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
