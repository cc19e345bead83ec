"""What Blender's windows show."""

from typing import Any

import bpy


def open_areas() -> list[Any]:
    """Those of every window."""
    return [area for window in bpy.context.window_manager.windows for area in window.screen.areas]
