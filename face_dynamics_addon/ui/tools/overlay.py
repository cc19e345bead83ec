"""What the brush draws in the viewport: heat, arrows and the cursor's ring."""

from typing import Any

import bpy
import gpu
import numpy as np
from bpy.types import RegionView3D, SpaceView3D
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix, Vector

from ....core.arrays import Floats, Indices
from ....core.painting.glyphs import arrow_lines, arrow_nodes, heat_triangles
from ....core.painting.strokes import MuscleCanvas, world_scale
from ...properties.muscles import brush_settings

HEAT_LIFT = 0.012  # head widths towards the viewer, to clear a subdivided surface
_ARROW_LIFT = 0.08  # far enough that an arrow which points into the skin still shows
_LIGHT, _DARK = (1.0, 1.0, 1.0, 0.95), (0.0, 0.0, 0.0, 0.45)
_RING = np.exp(2j * np.pi * np.linspace(0, 1, 65)).repeat(2)[1:-1]  # the ends of its segments


class Overlay:
    """Draws in every 3D viewport, from when it is made until `remove`."""

    def __init__(self) -> None:
        self.cursor: tuple[int, int, int] | None = None  # a region's address, and a pixel in that region
        self._canvas: MuscleCanvas | None = None
        self._handlers = [
            SpaceView3D.draw_handler_add(self._draw_force, (), "WINDOW", "POST_VIEW"),
            SpaceView3D.draw_handler_add(self._draw_cursor, (), "WINDOW", "POST_PIXEL"),
        ]

    def show(self, canvas: MuscleCanvas | None) -> None:
        self._canvas = canvas
        if canvas:
            self._arrow_nodes = arrow_nodes(canvas.skin)

    def remove(self) -> None:
        while self._handlers:
            SpaceView3D.draw_handler_remove(self._handlers.pop(), "WINDOW")

    def _draw_force(self) -> None:
        canvas, settings, view = self._canvas, brush_settings(bpy.context), bpy.context.region_data
        if canvas is None or view is None or not bpy.context.space_data.overlay.show_overlays:
            return
        middle = Vector(canvas.points[self._arrow_nodes].mean(axis=0))
        width = canvas.skin.head.width * world_scale(canvas.jacobians[0])
        gpu.state.blend_set("ALPHA")
        gpu.state.depth_test_set("LESS_EQUAL")
        gpu.state.depth_mask_set(False)
        if settings.show_heat:
            gpu.matrix.load_matrix(lifted(view, middle, HEAT_LIFT * width))
            draw_triangles(*heat_triangles(canvas))
        if settings.show_arrows:
            gpu.matrix.load_matrix(lifted(view, middle, _ARROW_LIFT * width))
            _draw_lines(arrow_lines(canvas, self._arrow_nodes, np.array(view.view_matrix)[2, :3]))
        gpu.matrix.load_matrix(view.view_matrix)
        gpu.state.depth_test_set("NONE")
        gpu.state.blend_set("NONE")

    def _draw_cursor(self) -> None:
        if self.cursor and self.cursor[0] == bpy.context.region.as_pointer():
            settings = brush_settings(bpy.context)
            radii = np.unique([settings.radius, settings.radius * settings.strength])  # the inner ring is the strength
            ring = complex(*self.cursor[1:]) + np.outer(radii, _RING).ravel()
            gpu.state.blend_set("ALPHA")
            _draw_lines(np.column_stack([ring.real, ring.imag, np.zeros(len(ring))]))
            gpu.state.blend_set("NONE")


def lifted(view: RegionView3D, point: Vector, distance: float) -> Matrix:
    """The view matrix that brings things near `point` closer by `distance`, and leaves them in place on screen."""
    if view.is_perspective:
        depth = (view.view_matrix @ point).length
        return Matrix.Scale(depth / (depth + distance), 4) @ view.view_matrix
    return Matrix.Translation((0, 0, distance)) @ view.view_matrix


def draw_triangles(corners: Floats, colours: Floats, triangles: Indices | None = None) -> None:
    """Corners (c, 3) with colours (c, 4). Without `triangles` (t, 3), each three in a row are one."""
    if len(corners):
        shader = gpu.shader.from_builtin("SMOOTH_COLOR")
        content: dict[str, Any] = {"pos": corners.astype(np.float32), "color": colours.astype(np.float32)}
        indices: Any = None if triangles is None else np.ascontiguousarray(triangles, np.int32)
        batch_for_shader(shader, "TRIS", content, indices=indices).draw(shader)


def _draw_lines(ends: Floats) -> None:
    """Light lines with a dark edge, which show on any skin."""
    if len(ends):
        shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
        content: dict[str, Any] = {"pos": ends.astype(np.float32)}
        batch = batch_for_shader(shader, "LINES", content)
        shader.bind()
        shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
        for colour, width in ((_DARK, 3.0), (_LIGHT, 1.2)):
            shader.uniform_float("color", colour)
            shader.uniform_float("lineWidth", width * bpy.context.preferences.system.ui_scale)
            batch.draw(shader)
