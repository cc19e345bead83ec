"""The controls of the softness map and its brush."""

from bpy.types import Context, UILayout

from ...properties.muscles import brush_settings
from ..muscles.muscles_panel import draw_brush_settings


def draw_softness(layout: UILayout, context: Context) -> None:
    brush = brush_settings(context)
    layout.prop(brush, "show_softness")
    row = layout.row(align=True)
    if brush.is_painting and brush.paints_softness:
        row.prop(brush, "is_painting", text="Stop Painting", icon="BRUSH_DATA", toggle=1)
        column = layout.column()
        column.grid_flow(row_major=True, columns=2, align=True).prop(brush, "softness_mode", expand=True)
        draw_brush_settings(column, context)
    else:
        row.operator("face_dynamics.paint_softness", icon="BRUSH_DATA")
    row.operator("face_dynamics.reset_softness", text="", icon="LOOP_BACK")
    layout.separator()
