"""Keeping the unit bars live while the animation plays. Nothing but drawing depends on it."""

import bpy

from ...properties.analysis import is_analysis
from ..base.panels import SidebarPanel


def _redraw_bars(*_: object) -> None:
    """Blender does not redraw sidebars during playback. Renders step frames from another thread, and are let be."""
    screen = None if bpy.app.is_job_running("RENDER") else bpy.context.screen
    if screen and screen.is_animation_playing and any(map(is_analysis, bpy.data.collections)):
        for region in (region for area in screen.areas if area.type == "VIEW_3D" for region in area.regions):
            if region.type == "UI" and region.active_panel_category == SidebarPanel.bl_category:
                region.tag_redraw()


CALLBACKS = [(bpy.app.handlers.frame_change_post, bpy.app.handlers.persistent(_redraw_bars))]
