"""Simulate, and the switch between the animation and its bake."""

from bpy.types import Context, Object, UILayout

from ...bakes.bake_record import has_bake, is_baked
from ...properties.tissue import tissue_settings
from ..base.job_progress import draw_progress, is_tracking
from ..base.panels import FacePanel, alert, folded, is_out_of_date, main_row, paragraph
from ..live.flesh import draw_live_flesh


class SimulatePanel(FacePanel):
    bl_idname = "FACE_DYNAMICS_PT_simulate"
    bl_label = "Simulate"

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        main_row(layout).operator("face_dynamics.simulate", icon="PHYSICS")
        if not is_tracking():
            draw_progress(layout)
        draw_live_flesh(layout, context, face)
        if not has_bake(face):
            return
        from ...simulation.staleness import is_stale

        if is_out_of_date(is_stale, context, face):
            alert(layout, "The bake is out of date")
        baked = is_baked(face)
        switch = layout.row(align=True)
        switch.operator("face_dynamics.edit_source", depress=not baked)
        switch.operator("face_dynamics.show_bake", text="Baked", depress=baked)
        if baked:
            paragraph(layout, context, "New keyframes would land in the bake. Press Edit Source first.")
        clear = layout.row(align=True)
        clear.operator("face_dynamics.clear_bake", icon="TRASH")
        clear.operator("face_dynamics.clear_bake", text="", icon="SHAPEKEY_DATA").remove_keys = True


class OptionsPanel(FacePanel):
    bl_idname = "FACE_DYNAMICS_PT_simulate_options"
    bl_parent_id = SimulatePanel.bl_idname
    bl_label = "Options"
    bl_options = folded()

    def draw_face(self, layout: UILayout, context: Context, face: Object) -> None:
        settings = tissue_settings(face)
        layout.prop(settings, "loop")
        layout.prop(settings, "rig_keys_only")
        if settings.rig_keys_only:
            _draw_kept_shares(layout.box(), context, face)
        layout.operator("face_dynamics.prepare_rig", icon="LIBRARY_DATA_DIRECT")


def _draw_kept_shares(layout: UILayout, context: Context, face: Object) -> None:
    shares = face.get("face_dynamics_kept_share")
    if not shares:
        paragraph(layout, context, "Simulate to see how much of each muscle the rig's keys keep.")
        return
    column = layout.column(align=True)
    for name, share in shares.items():
        column.progress(text=f"{name}: {share:.0%} kept", factor=share, translate=False)
