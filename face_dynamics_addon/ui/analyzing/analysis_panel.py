"""Analyze, and the action units at the playhead."""

import math
from itertools import groupby

from bpy.types import Context, Object, UILayout

from ....core.action_units import FULL_INTENSITY, UNITS
from ...properties.analysis import find_record
from ..base.panels import FacePanel, alert, is_out_of_date, main_row, paragraph

_NAME_SHARE = 0.56  # of a row's width


class AnalysisPanel(FacePanel):
    bl_idname = "FACE_DYNAMICS_PT_analysis"
    bl_label = "Analyze"

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        assert context.scene
        main_row(layout).operator("face_dynamics.analyze", icon="FORCE_FORCE")
        record = find_record(face, context.scene)
        if not record:
            return
        if not record.is_readable:
            paragraph(layout, context, "Another version of Face Dynamics made this analysis. Press Analyze again.")
            return
        from ...analyzing import is_stale

        if is_out_of_date(is_stale, context, face):
            alert(layout, "The analysis is out of date")
        shown = not record.collection.hide_viewport
        row = layout.row(align=True)
        row.operator("face_dynamics.toggle_heat_map", icon="HIDE_OFF" if shown else "HIDE_ON", depress=shown)
        row.operator("face_dynamics.remove_analysis", text="", icon="TRASH")
        row = layout.row(align=True)
        row.operator("face_dynamics.use_as_source")
        row.operator("face_dynamics.export_units", text="Export CSV...")
        header, body = layout.panel("face_dynamics_action_units")
        header.label(text="Action Units")
        if not body:
            return
        if bars := record.row("bars", context.scene.frame_current):
            _draw_bars(body.column(align=True), bars)
        else:
            last = record.first_frame + record.frames - 1
            paragraph(body, context, f"No action units here. Frames {record.first_frame} to {last} were analysed.")


def _draw_bars(layout: UILayout, bars: dict[str, float]) -> None:
    """A row for each unit, with a bar for each side. Codes are such as AU12_L."""
    for number, codes in groupby(bars, lambda code: int(code[2:4])):
        split = layout.split(factor=_NAME_SHARE, align=True)
        split.label(text=f"{number} {UNITS[number].name}", translate=False)
        row = split.row(align=True)
        for code in codes:
            known = not math.isnan(bars[code])
            text = f"{code[5:]} {bars[code]:.1f}" if known else f"{code[5:]} -"
            row.progress(text=text.strip(), factor=bars[code] / FULL_INTENSITY if known else 0, translate=False)
