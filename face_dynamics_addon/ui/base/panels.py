"""What the sidebar's panels share. Drawing happens at every mouse move, so panels only read what is stored."""

import textwrap
from collections.abc import Callable
from typing import Any, cast

import bpy
from bpy.types import Context, Object, Scene, UILayout

from ....core.errors import FaceDynamicsError
from ...face.cache import cached
from ...scene.character import find_face
from ...scene.windows import open_areas

_LETTER_WIDTH = 5.8  # pixels, at an interface scale of 1
_MARGINS = 60  # pixels of the sidebar's width that its tabs and padding take


def why_no_face(context: Context) -> str | None:
    """What stops the tools from working on the selection, if anything does."""
    try:
        find_face(context)
    except FaceDynamicsError as error:
        return str(error)
    return None


class SidebarPanel(bpy.types.Panel):
    """A panel in our tab of the 3D viewport's sidebar."""

    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Face Dynamics"


class FacePanel(SidebarPanel):
    """Shown while there is a face. Subclasses write `draw_face`."""

    @classmethod
    def poll(cls, context: Context) -> bool:
        return why_no_face(context) is None

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        raise NotImplementedError

    def draw(self, context: Context) -> None:
        assert self.layout
        self.layout.use_property_decorate = False
        self.draw_face(self.layout, context, find_face(context))


class RowList(bpy.types.UIList):
    """A list whose subclasses write `draw_row`. Blender counts the arguments of `draw_item`, so it names them all."""

    def draw_row(self, layout: UILayout, owner: Any, item: Any) -> None:
        raise NotImplementedError

    def draw_item(
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any,
        active_data: Any, active_property: Any, index: Any, flt_flag: Any,
    ) -> None:  # fmt: skip
        self.draw_row(layout, data, item)


def folded() -> Any:
    """The `bl_options` of a panel that starts closed."""
    return {"DEFAULT_CLOSED"}


def main_row(layout: UILayout) -> UILayout:
    """A tall row, for the button that a panel is about."""
    row = layout.row(align=True)
    row.scale_y = 1.5
    return row


def is_out_of_date(is_stale: Callable[[Object, Scene], bool], context: Context, face: Object) -> bool:
    """What `is_stale` said after the last change to the scene. A damaged record is left for an operator to report."""
    try:
        return cached(is_stale, face, cast(Scene, context.scene))
    except FaceDynamicsError:
        return False


def alert(layout: UILayout, text: str) -> None:
    """A line in the theme's colour for errors."""
    row = layout.row()
    row.alert = True
    row.label(text=text, icon="ERROR")


def paragraph(layout: UILayout, context: Context, text: str) -> None:
    """Text that wraps to the sidebar's width, which a label does not."""
    width = context.region.width / context.preferences.system.ui_scale - _MARGINS
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(12, int(width / _LETTER_WIDTH))):
        column.label(text=line, translate=False)


def redraw_sidebars() -> None:
    for area in open_areas():
        for region in area.regions:
            if (area.type, region.type) == ("VIEW_3D", "UI"):
                region.tag_redraw()
