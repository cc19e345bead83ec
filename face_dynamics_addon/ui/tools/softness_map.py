"""The softness map and its legend. They are only drawn in the viewport, so no file or render ever holds them."""

from contextlib import suppress
from typing import cast

import blf
import bpy
import gpu
import numpy as np
from bpy.types import Context, Object, Scene
from mathutils import Vector

from ....core.arrays import Floats
from ....core.errors import FaceDynamicsError
from ....core.geometry.orientation import transform_points
from ....core.painting.softness import SoftnessCanvas, map_colours, scale_colours
from ....core.skin.skin import Skin
from ...face.cache import cached
from ...face.face import Face
from ...scene.character import find_face
from ...scene.mesh.reading import vertex_positions
from .overlay import HEAT_LIFT, draw_triangles, lifted

_RENUMBERING = frozenset({
    "BEVEL", "BOOLEAN", "BUILD", "DECIMATE", "EXPLODE", "MASK", "REMESH", "SCREW", "SKIN", "WELD", "WIREFRAME",
})  # fmt: skip
_BAR = np.array([16, 160])  # The legend's lengths are pixels, at an interface scale of 1.
_MARGIN, _GAP, _LETTERS = 24, 8, 12
_BANDS = 32
_TICKS = {0: "0  Rides the bone", 0.05: "0.05", 0.25: "0.25", 0.5: "0.5", 1: "1  Loosest"}


def draw_map(context: Context, canvas: SoftnessCanvas | None) -> None:
    """Colour the skin: that of the running brush, or else the active face as it is posed now."""
    with suppress(FaceDynamicsError):  # The legend says why there is no map.
        skin, softness, points = (canvas.skin, canvas.softness, canvas.points) if canvas else _posed_map(context)
        if not find_face(context).visible_get(viewport=cast(bpy.types.SpaceView3D, context.space_data)):
            return
        view = context.region_data
        assert view
        width = skin.head.width * np.sqrt(points.var(axis=0).sum() / skin.points.var(axis=0).sum())
        colours = map_colours(skin, softness, points, np.array(view.view_matrix)[2, :3])
        gpu.state.blend_set("ALPHA")
        gpu.state.depth_test_set("LESS_EQUAL")
        gpu.state.depth_mask_set(True)  # so that the inside of a lid or a lip stays behind its outside
        gpu.matrix.load_matrix(lifted(view, Vector(points.mean(axis=0)), HEAT_LIFT * width))
        draw_triangles(points, colours, skin.triangles)
        gpu.matrix.load_matrix(view.view_matrix)
        gpu.state.depth_mask_set(False)
        gpu.state.depth_test_set("NONE")
        gpu.state.blend_set("NONE")


def draw_legend(context: Context, canvas: SoftnessCanvas | None) -> None:
    """The colour scale in the view's lower left corner, or the reason why there is no map."""
    scale = context.preferences.system.ui_scale
    tools = next(region for region in context.area.regions if region.type == "TOOLS")
    corner = np.array([tools.width * (tools.x == context.region.x), 0]) + _MARGIN * scale
    try:
        if not canvas:
            _posed_map(context)
    except FaceDynamicsError as error:
        _write(f"No softness map. {error}", corner, scale)
        return
    heights = np.linspace(0, 1, _BANDS + 1).repeat(2)
    places = corner + scale * _BAR * np.column_stack([np.arange(len(heights)) % 2, heights])
    strip = np.arange(len(heights) - 2)[:, None] + np.arange(3)
    draw_triangles(np.column_stack([places, 0 * heights]), scale_colours(heights**2), strip)
    for softness, text in _TICKS.items():
        _write(text, corner + scale * (_BAR * (1, softness**0.5) + (_GAP, -_LETTERS / 3)), scale)
    _write("Softness", corner + scale * np.array([0, _BAR[1] + 2 * _GAP]), scale)


def _posed_map(context: Context) -> tuple[Skin, Floats, Floats]:
    """The active face's skin, its softness (n,), and its nodes (n, 3) in the world."""
    face = find_face(context)
    found = cached(_read_map, face, cast(Scene, context.scene))
    if isinstance(found, str):
        raise FaceDynamicsError(found)
    skin, softness = found
    evaluated = face.evaluated_get(context.evaluated_depsgraph_get())
    points = vertex_positions(evaluated)
    renumbering = [each.name for each in face.modifiers if each.show_viewport and each.type in _RENUMBERING]
    if renumbering or len(points) < len(skin.mesh.points):
        cause = f'The modifier "{renumbering[0]}"' if renumbering else "A modifier"
        raise FaceDynamicsError(f"{cause} changes the vertices. Turn it off in the viewport, or press Paint Softness.")
    return skin, softness, transform_points(points[skin.vertices], np.array(evaluated.matrix_world))


def _read_map(face: Object, scene: Scene) -> tuple[Skin, Floats] | str:
    """A refusal is returned as its message, so that it is cached too."""
    try:
        read = Face(face)
        return read.anatomy.skin, read.softness
    except FaceDynamicsError as error:
        return str(error)


def _write(text: str, place: Floats, scale: float) -> None:
    """Light letters with a dark edge, which show on any background."""
    blf.size(0, _LETTERS * scale)
    blf.color(0, 1, 1, 1, 1)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 3, 0, 0, 0, 1)
    blf.position(0, round(place[0]), round(place[1]), 0)
    blf.draw(0, text)
    blf.disable(0, blf.SHADOW)
