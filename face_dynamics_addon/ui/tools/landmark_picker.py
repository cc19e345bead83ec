"""Clicking a face's landmarks in the viewport: the markers, the prompts and the keys."""

from typing import Any

import blf
import bpy
import gpu
import numpy as np
from bpy.types import Context, Event, Object, Region, SpaceView3D
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ....core.arrays import Floats
from ....core.fitting.landmarks import LANDMARKS
from ....core.geometry.surface import lengths
from ...facial_muscles import Figure
from .viewport import pointer_in, redraw_views, view_under

_NAVIGATION = ("MIDDLEMOUSE", "WHEEL", "NUMPAD_", "TRACKPAD", "NDOF", "MOUSE", "INBETWEEN", "TIMER", "HOME", "WINDOW")
_SLACK = 3  # pixels around the mouse in which the nearest skin counts, so that a click does not fall through an eye
_TEXT, _MARKER = 15, 5  # pixels, at an interface scale of 1
_WHITE, _DARK = (1.0, 1.0, 1.0, 1.0), (0.0, 0.0, 0.0, 0.75)
_COLOURS = {"L": (0.2, 0.7, 1.0, 1.0), "R": (1.0, 0.45, 0.2, 1.0)}
_MIDDLE = (1.0, 0.9, 0.2, 1.0)


class LandmarkPicker:
    """Draws in every 3D viewport from when it is made until `close`. It holds no Blender data, and changes none."""

    def __init__(self, context: Context, face: Object) -> None:
        self._figure = Figure(face)
        self._surface = BVHTree.FromPolygons(self._figure.posed.tolist(), self._figure.mesh.triangles.tolist())
        self._history = [np.full((len(LANDMARKS), 3), np.nan)]
        self.face_name = face.name
        self.mirror = True
        self.remark = ""
        self._handler = SpaceView3D.draw_handler_add(self._draw, (), "WINDOW", "POST_PIXEL")
        context.window.cursor_modal_set("CROSSHAIR")
        redraw_views(context)

    def close(self, context: Context) -> None:
        SpaceView3D.draw_handler_remove(self._handler, "WINDOW")
        if context.window:
            context.window.cursor_modal_restore()
        redraw_views(context)

    @property
    def landmarks(self) -> Floats:
        """(8, 3) in the world; NaN until placed."""
        return self._history[-1]

    @property
    def wanted(self) -> int | None:
        """The next landmark to place, if any is left."""
        return next((int(index) for index in np.flatnonzero(np.isnan(self.landmarks[:, 0]))), None)

    def handle(self, context: Context, event: Event) -> bool:
        """Act on an event. False if it is for moving the view, and so Blender's."""
        view = view_under(context, event)
        if event.type.startswith(_NAVIGATION) or (event.type == "LEFTMOUSE" and (event.alt or not view)):
            return False
        if event.value != "PRESS":
            return True
        self.remark = ""
        if event.type == "LEFTMOUSE" and view:
            self._click(view, event)
        elif event.type == "BACK_SPACE" or (event.type == "Z" and (event.ctrl or event.oskey)):
            self._history = self._history[:-1] or self._history
        elif event.type == "X":
            self.mirror = not self.mirror
        elif event.type == "A":
            self._find()
        redraw_views(context)
        return True

    def _find(self) -> None:
        if (found := self._figure.find_landmarks()) is None:
            self.remark = "No face was found. Click the landmarks instead."
        else:
            self._history.append(found)

    def _click(self, view: Region, event: Event) -> None:
        if (place := self._skin_under(view, event)) is None:
            self.remark = f'That missed "{self.face_name}".'
            return
        marks = self.landmarks.copy()
        index = int(lengths(marks - place).argmin()) if self.wanted is None else self.wanted
        if self.mirror and LANDMARKS[index].twin != index:
            marks[LANDMARKS[index].twin] = self._figure.mirrored(place)
        marks[index] = place
        self._history.append(marks)

    def _skin_under(self, view: Region, event: Event) -> Floats | None:
        pointer = pointer_in(view, event, _SLACK, 1)
        spread = pointer.radius_at(self._figure.posed[lengths(self._figure.posed - pointer.origin).argmin()])
        right, up, _ = np.array(view.data.view_matrix)[:3, :3]
        starts = pointer.origin + spread * np.array([0 * up, up, -up, right, -right])
        hits = (self._surface.ray_cast(start.tolist(), pointer.direction.tolist())[3] for start in starts)
        distances = [distance for distance in hits if distance is not None]
        return pointer.origin + min(distances) * pointer.direction if distances else None

    def _prompt(self) -> list[str]:
        wanted, keys = self.wanted, f"X: mirror is {'on' if self.mirror else 'off'}    Backspace: undo    Esc: cancel"
        if wanted is None:
            return ["Press Enter to add the muscles, or click near a marker to move it", keys]
        clicks = sum(mark.twin >= index or not self.mirror for index, mark in enumerate(LANDMARKS))
        return [
            f"Click {LANDMARKS[wanted].hint}  ({wanted + 1} of {max(clicks, wanted + 1)})",
            f"A: find all    {keys}",
        ]

    def _draw(self) -> None:
        region, scale = bpy.context.region, bpy.context.preferences.system.ui_scale
        assert region and region.data
        gpu.state.blend_set("ALPHA")
        for mark, place in zip(LANDMARKS, self.landmarks, strict=True):
            if np.isfinite(place).all() and (pixel := location_3d_to_region_2d(region, region.data, Vector(place))):
                for radius, colour in ((_MARKER + 1.5, _DARK), (_MARKER, _COLOURS.get(mark.name[-1], _MIDDLE))):
                    _fill(np.array(pixel) + radius * scale * np.array([(-1, 0), (0, -1), (0, 1), (1, 0)]), colour)
        lines, size = [*filter(None, [self.remark]), *self._prompt()], _TEXT * scale
        blf.size(0, size)
        left, right = 4 * size, 6 * size + max(blf.dimensions(0, line)[0] for line in lines)
        top = (1.6 * len(lines) + 1.7) * size
        _fill(np.array([(left, size), (right, size), (left, top), (right, top)]), _DARK)
        for row, line in enumerate(reversed(lines)):
            blf.color(0, *(_MIDDLE if row else _WHITE))
            blf.position(0, left + size, (1.8 + 1.6 * row) * size, 0)
            blf.draw(0, line)
        gpu.state.blend_set("NONE")


def _fill(strip: Floats, colour: tuple[float, ...]) -> None:
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    content: dict[str, Any] = {"pos": strip.tolist()}
    batch = batch_for_shader(shader, "TRI_STRIP", content)
    shader.bind()
    shader.uniform_float("color", colour)
    batch.draw(shader)
