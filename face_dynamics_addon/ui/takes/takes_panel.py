"""Importing a performance, and the list of takes to switch between."""

from typing import Any

import bpy
from bpy.types import Context, Object, UILayout

from ...bakes.bake_record import is_baked
from ...properties.takes import current_take, take_settings
from ..base.job_progress import draw_progress, is_tracking
from ..base.panels import FacePanel, RowList, alert, is_out_of_date, main_row, paragraph


class TakeList(RowList):
    bl_idname = "FACE_DYNAMICS_UL_takes"

    def draw_row(self, layout: UILayout, owner: Any, item: Any) -> None:
        row = layout.row(align=True)
        _choice(row, item.name, owner.current)
        row.prop(item, "title", text="", emboss=False)
        row.operator("face_dynamics.remove_take", text="", icon="X", emboss=False).take = item.name

    def filter_items(self, context: Any, data: Any, property: Any) -> Any:
        """Search and sort by title, since a take's `name` is a code."""
        takes, tools = data.takes, bpy.types.UI_UL_list
        shown = tools.filter_items_by_name(self.filter_name, self.bitflag_filter_item, takes, "title")
        return shown, tools.sort_items_by_name(takes, "title") if self.use_filter_sort_alpha else []


class TakesPanel(FacePanel):
    bl_idname = "FACE_DYNAMICS_PT_takes"
    bl_label = "Takes"

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        row = main_row(layout)
        row.operator("face_dynamics.import_take", text="Import Take", icon="IMPORT")
        row.operator("face_dynamics.track_capture", text="Track Face", icon="FILE_MOVIE")
        if is_tracking():
            draw_progress(layout)
        settings = take_settings(face)
        if not settings.takes:
            paragraph(layout, context, "Or drop a take or a video on the viewport.")
            return
        layout.template_list(TakeList.bl_idname, "", settings, "takes", settings, "highlighted", rows=2)
        row = layout.row()
        row.alignment = "LEFT"
        _choice(row, "", settings.current, text="No Take")
        if take := current_take(face):
            from ...takes import is_stale
            from ...takes.corrections import has_corrections

            corrected = has_corrections(face)
            keying = corrected and not is_baked(face)
            row = layout.row(align=True)
            row.operator("face_dynamics.correct_take", icon="KEY_HLT", depress=keying)
            if corrected:
                row.operator("face_dynamics.remove_corrections", text="", icon="TRASH")
            if keying:
                paragraph(layout, context, "Key a slider before and after the fault, then fix it and key it.")
            if is_out_of_date(is_stale, context, face):
                alert(layout, "Your animation has changed")
                layout.operator("face_dynamics.show_take", text="Update Take", icon="FILE_REFRESH").take = take.name
            _draw_summary(layout, context, take.summary)


def _draw_summary(layout: UILayout, context: Context, summary: str) -> None:
    """The take's extent, with its lists of channels folded away: they would push Simulate off the screen."""
    extent, *findings = summary.split("\n")
    paragraph(layout, context, extent)
    if findings:
        header, body = layout.panel("face_dynamics_take_findings", default_closed=True)
        header.label(text=f"Notes ({len(findings)})")
        if body:
            for finding in findings:
                paragraph(body, context, finding)


def _choice(layout: UILayout, name: str, current: str, text: str = "") -> None:
    icon: Any = "RADIOBUT_ON" if name == current else "RADIOBUT_OFF"
    layout.operator("face_dynamics.show_take", text=text, icon=icon, emboss=False).take = name
