"""3D viewports: the view under the mouse, the mouse's ray into the scene, and framing."""

import bpy
import numpy as np
from bpy.types import Context, Event, Region
from bpy_extras.view3d_utils import region_2d_to_location_3d
from mathutils import Euler

from ....core.painting.strokes import Pointer

_GIZMO_SIZE = (100, 260)  # pixels that the navigation gizmos take in the top right corner, at an interface scale of 1
_STEP_BACK = 1.2  # from Blender's own framing, for a head to turn and a legend to stand beside it


def view_under(context: Context, event: Event) -> Region | None:
    """The 3D view under the mouse, unless a sidebar, a header or the navigation gizmos cover it there."""
    x, y = event.mouse_x, event.mouse_y
    for area in context.window.screen.areas:
        under = [each for each in area.regions if 0 <= x - each.x < each.width and 0 <= y - each.y < each.height]
        if area.type == "VIEW_3D" and [each.type for each in under] == ["WINDOW"]:
            view, space = under[0], area.spaces.active
            right = min([view.x + view.width, *(e.x for e in area.regions if e.type == "UI" and e.x > view.x)])
            top = min([view.y + view.height, *(e.y for e in area.regions if "HEADER" in e.type and e.y > y)])
            width, height = (size * context.preferences.system.ui_scale for size in _GIZMO_SIZE)
            on_gizmos = space.show_gizmo and space.show_gizmo_navigate and x > right - width and y > top - height
            return None if on_gizmos else view
    return None


def find_view(context: Context, address: int) -> Region | None:
    """The region with this `as_pointer()`, if it is still on screen."""
    regions = (region for area in context.window.screen.areas for region in area.regions)
    return next((region for region in regions if region.as_pointer() == address), None)


def pointer_in(view: Region, event: Event, radius: float, pressure: float) -> Pointer:
    """The cone that a ring of `radius` pixels around the mouse sweeps through the scene."""
    x, y = event.mouse_x - view.x, event.mouse_y - view.y
    pixels = [(x, y, -1), (x, y, 0), (x + radius, y, -1), (x + radius, y, 0)]
    clip = np.array([(2 * x / view.width - 1, 2 * y / view.height - 1, z, 1) for x, y, z in pixels])
    world = clip @ np.linalg.inv(np.array(view.data.window_matrix) @ np.array(view.data.view_matrix)).T
    near, far, near_rim, far_rim = world[:, :3] / world[:, 3:]
    length, near_radius, far_radius = np.linalg.norm([far - near, near_rim - near, far_rim - far], axis=1)
    return Pointer(near, (far - near) / length, near_radius, (far_radius - near_radius) / length, pressure)


def frame_selected(context: Context, rotation: Euler) -> None:
    """Look at the selection from one side, with it in the middle of what the sidebar leaves open."""
    regions = {region.type: region for region in context.area.regions}  # Of a quad view, the last is the free one.
    view, sidebar = regions["WINDOW"], regions["UI"]
    eye = view.data
    assert eye
    eye.view_rotation = rotation.to_quaternion()
    with context.temp_override(region=view):
        bpy.ops.view3d.view_selected()
    eye.view_distance *= _STEP_BACK
    eye.update()
    covered = max(0, view.x + view.width - sidebar.x) if sidebar.alignment == "RIGHT" and sidebar.width > 1 else 0
    middle = (view.width + covered) / 2, view.height / 2
    eye.view_location = region_2d_to_location_3d(view, eye, middle, eye.view_location)


def redraw_views(context: Context) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()
