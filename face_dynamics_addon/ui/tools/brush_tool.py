"""The running brush: it turns mouse and keyboard events into strokes, and lets the rest through to Blender.

It paints a muscle or the softness. A muscle is on show only while the brush has the input. Any click or key that goes
to Blender first puts the slider back, so that no undo step, saved file, keyframe or bake ever holds the preview.
"""

from typing import NamedTuple

import bpy
from bpy.types import Context, Event, Region

from ....core.painting.softness import SoftnessCanvas
from ....core.painting.strokes import Brush, Pointer
from ...bakes.bake_record import is_baked
from ...painting import PaintSession
from ...properties.muscles import active_muscle, brush_settings
from ...scene.character import find_face, mesh_of
from ...softness import SoftnessSession
from .overlay import Overlay
from .viewport import find_view, pointer_in, redraw_views, view_under

HINTS = (
    "Drag: paint    Ctrl: invert    Shift: smooth    F, [ ]: radius    Shift F: strength    X: mirror    "
    "Ctrl Z: undo    Esc: done"
)

_STEPS = {"LEFT_BRACKET": -1, "RIGHT_BRACKET": 1}  # tenths, of the radius or of full strength
_DIAL_PIXELS = 200  # of mouse travel from no strength to full
_CANCELS = {"ESC", "RIGHTMOUSE"}
_EXITS = {*_CANCELS, "RET", "NUMPAD_ENTER"}
_NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "NUMPAD_", "NDOF_", "HOME", "OSKEY")  # how the names of such events start
_MODIFIER_KEYS = ("_SHIFT", "_CTRL", "_ALT")
_HANDLERS = ("undo_pre", "redo_pre", "save_pre")


class _Dial(NamedTuple):
    """A setting that follows the mouse. Blender's own radial control would add an undo step between strokes."""

    name: str
    start: float
    mouse_x: int


class BrushTool:
    """Holds no Blender data between events, so undo may replace all of it."""

    def __init__(self, context: Context, paints_softness: bool) -> None:
        self._paints_softness = paints_softness
        self._session: PaintSession | SoftnessSession | None = None
        self._subject: tuple[object, ...] = ()
        self._stroke_view = 0
        self._dial: _Dial | None = None
        session = self._new_session(context)
        self._overlay = Overlay()
        self._open(context, session)
        for name in _HANDLERS:
            getattr(bpy.app.handlers, name).append(self.pause)
        settings = brush_settings(context)
        settings.is_painting, settings.paints_softness = True, paints_softness
        context.workspace.status_text_set(HINTS)

    @property
    def softness_canvas(self) -> SoftnessCanvas | None:
        return self._session.canvas if isinstance(self._session, SoftnessSession) else None

    def close(self, context: Context) -> None:
        self.pause()
        self._overlay.remove()
        for name in _HANDLERS:
            handlers = getattr(bpy.app.handlers, name)
            handlers[:] = [handler for handler in handlers if handler != self.pause]
        brush_settings(context).is_painting = False
        if context.window:
            context.window.cursor_modal_restore()
            context.workspace.status_text_set(None)
        redraw_views(context)

    def pause(self, *_: object) -> None:
        """Leave the scene as the animator has it, until the mouse next moves over a viewport."""
        if isinstance(self._session, PaintSession):
            self._session.hide()
        self._session = None
        self._overlay.show(None)

    def handle(self, context: Context, event: Event) -> bool:
        """Act on an event, and return whether it was the brush's. To finish, this turns `is_painting` off."""
        if event.type.startswith("TIMER") or event.type in {"INBETWEEN_MOUSEMOVE", "NONE"}:
            return False
        if self._session and self._session.in_stroke:
            self._continue_stroke(context, event, self._session)
            return True
        if self._dial:
            self._turn_dial(context, event, self._dial)
            return True
        view = view_under(context, event)
        self._hover(context, event, view)
        pressed = event.value == "PRESS"
        if pressed and event.type in _EXITS and (view or event.type == "ESC"):
            brush_settings(context).is_painting = False
            return True
        if view and event.type == "MOUSEMOVE" and not context.screen.is_animation_playing:
            self._resume(context)
        elif view and event.type == "LEFTMOUSE" and not event.alt:  # Alt is navigation with a pen or a trackpad
            if pressed:
                self._begin_stroke(context, event, view)
            return True
        elif view and pressed and self._adjust(context, event):
            return True
        elif pressed and not (event.type.endswith(_MODIFIER_KEYS) or (view and _navigates(event))):
            self.pause()
        return False

    def _new_session(self, context: Context) -> PaintSession | SoftnessSession:
        return (SoftnessSession if self._paints_softness else PaintSession)(find_face(context))

    def _open(self, context: Context, session: PaintSession | SoftnessSession) -> None:
        self._session, self._subject = session, _subject(context)
        if isinstance(session, PaintSession):
            session.show()
            self._overlay.show(session.canvas)
        redraw_views(context)

    def _resume(self, context: Context) -> None:
        if self._session and self._subject == _subject(context):
            return
        self.pause()
        face = find_face(context)
        if self._paints_softness or (active_muscle(mesh_of(face)) and not is_baked(face)):
            self._open(context, self._new_session(context))
        else:  # Simulate was pressed, or the muscle was undone
            brush_settings(context).is_painting = False

    def _hover(self, context: Context, event: Event, view: Region | None) -> None:
        cursor = (view.as_pointer(), event.mouse_x - view.x, event.mouse_y - view.y) if view else None
        if cursor and not self._overlay.cursor:
            context.window.cursor_modal_set("PAINT_CROSS")
        elif self._overlay.cursor and not cursor:
            context.window.cursor_modal_restore()
        if cursor != self._overlay.cursor:
            self._overlay.cursor = cursor
            redraw_views(context)

    def _begin_stroke(self, context: Context, event: Event, view: Region) -> None:
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        self._resume(context)
        if self._session:
            settings = brush_settings(context)
            mode = settings.softness_mode if self._paints_softness else settings.mode
            brush = Brush("SMOOTH" if event.shift else mode, settings.strength, settings.mirror, event.ctrl)
            self._session.begin_stroke(brush, _pointer(context, event, view))
            self._stroke_view = view.as_pointer()
            redraw_views(context)

    def _continue_stroke(self, context: Context, event: Event, session: PaintSession | SoftnessSession) -> None:
        view = find_view(context, self._stroke_view)
        lifted = (event.type, event.value) == ("LEFTMOUSE", "RELEASE") or event.type == "WINDOW_DEACTIVATE"
        if not view or (event.type in _CANCELS and event.value == "PRESS"):
            session.cancel_stroke()
        elif event.type == "MOUSEMOVE":
            session.move(_pointer(context, event, view))
            self._hover(context, event, view)
        elif lifted and session.end_stroke():
            _push_undo(session)
        redraw_views(context)

    def _adjust(self, context: Context, event: Event) -> bool:
        """Act on a key that changes the brush, and return whether it is one."""
        settings = brush_settings(context)
        if event.ctrl or event.alt or event.oskey:
            return False
        if event.type == "F":
            name = "strength" if event.shift else "radius"
            self._dial = _Dial(name, getattr(settings, name), event.mouse_x)
            self._turn_dial(context, event, self._dial)
        elif event.type in _STEPS and event.shift:
            settings.strength += _STEPS[event.type] / 10
        elif event.type in _STEPS:
            settings.radius += _STEPS[event.type] * max(settings.radius // 10, 1)
        elif event.type == "X":
            settings.mirror = not settings.mirror
        else:
            return False
        redraw_views(context)
        return True

    def _turn_dial(self, context: Context, event: Event, dial: _Dial) -> None:
        settings, pressed = brush_settings(context), event.value == "PRESS"
        travel = 0 if pressed and event.type in _CANCELS else event.mouse_x - dial.mouse_x
        if dial.name == "radius":
            settings.radius = round(dial.start + travel)
        else:
            settings.strength = dial.start + travel / _DIAL_PIXELS
        if pressed and event.type in {*_EXITS, "LEFTMOUSE"}:
            self._dial = None
        reading = f"{dial.name.title()}: {round(getattr(settings, dial.name), 2)}    Click: set    Esc: cancel"
        context.workspace.status_text_set(reading if self._dial else HINTS)
        redraw_views(context)


def _push_undo(session: PaintSession | SoftnessSession) -> None:
    if isinstance(session, PaintSession):
        session.hide()
        bpy.ops.ed.undo_push(message=f"Paint {session.muscle_name}")
        session.show()
    else:
        bpy.ops.ed.undo_push(message="Paint Softness")


def _navigates(event: Event) -> bool:
    return event.type.startswith(_NAVIGATION) or event.type == "LEFTMOUSE"


def _subject(context: Context) -> tuple[object, ...]:
    """What is being painted. A script or a wheel in the timeline can change it with no click."""
    face = find_face(context)
    muscle = active_muscle(mesh_of(face))
    return face.name, context.scene.frame_current, muscle and (muscle.key, muscle.strength), is_baked(face)


def _pointer(context: Context, event: Event, view: Region) -> Pointer:
    settings = brush_settings(context)
    return pointer_in(view, event, settings.radius, event.pressure if settings.use_pressure else 1.0)
