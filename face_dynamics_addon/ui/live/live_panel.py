"""Choosing a source, seeing what arrives, and recording."""

import math
from typing import Any

from bpy.types import Context, Object, Scene, UILayout

from ....core.streams.options import APPS, WEBCAM
from ....core.takes.options import REGIONS
from ...face.cache import cached
from ...live.state import connections, faults, unfinished_recordings
from ..base.panels import FacePanel, alert, folded, main_row, paragraph
from ..takes.takes_panel import TakesPanel
from .settings import live_settings


def _unfinished(face: Object, scene: Scene) -> list[str]:
    """When each was begun."""
    return [path.stem.rpartition(" ")[0] for path in unfinished_recordings()]


class LivePanel(FacePanel):
    bl_idname = "FACE_DYNAMICS_PT_live"
    bl_parent_id = TakesPanel.bl_idname
    bl_label = "Live"
    bl_options = folded()

    def draw_header_preset(self, context: Any) -> None:
        """It shows also while the panel is folded."""
        if connections:
            self.layout.label(text="Connected", icon="REC")
        elif context.object and cached(_unfinished, context.object, context.scene):
            self.layout.label(text="Recover", icon="ERROR")

    def draw_face(self, layout: UILayout, context: Any, face: Object) -> None:
        if connection := connections.get(face.session_uid):
            _draw_status(layout, context, connection)
            _draw_controls(layout, connection)
            return
        settings = live_settings()
        layout.prop(settings, "source", text="")
        layout.prop(settings, "camera" if settings.source == WEBCAM else "port")
        if settings.source != WEBCAM and APPS[settings.source].needs_hello:
            layout.prop(settings, "phone")
        main_row(layout).operator("face_dynamics.connect", icon="LINKED")
        if fault := faults.get(face.session_uid):
            alert(layout, "Disconnected")
            paragraph(layout, context, fault)
        if waiting := cached(_unfinished, face, context.scene):
            paragraph(layout, context, f"The recording of {waiting[0]} was cut off.")
            row = layout.row(align=True)
            row.operator("face_dynamics.recover_recording", icon="RECOVER_LAST")
            row.operator("face_dynamics.discard_recording", text="", icon="TRASH")


def _draw_status(layout: UILayout, context: Context, connection: Any) -> None:
    source = connection.source
    if source.protocol != WEBCAM:
        paragraph(layout, context, f"Send to {' or '.join(source.addresses)}, port {source.port}")
    if connection.is_arriving:
        paragraph(layout, context, f"{source.sender}, {connection.performer.rate:.0f} samples a second")
        if connection.sees_face:
            layout.label(text="Face seen", icon="CHECKMARK")
        else:
            alert(layout, "No face is seen")
        return
    alert(layout, f"Lost {source.sender}" if source.sender else "Nothing has arrived yet")
    for advice in source.advice():
        paragraph(layout, context, advice)


def _draw_controls(layout: UILayout, connection: Any) -> None:
    settings = live_settings()
    if connection.recorder:
        seconds = connection.seconds_recorded
        text = f"Starting in {math.ceil(-seconds)}" if seconds < 0 else f"Stop ({seconds:.0f} s)"
        row = main_row(layout)
        row.alert = seconds >= 0
        row.operator("face_dynamics.stop_recording", text=text, icon="SNAP_FACE")
        return
    main_row(layout).operator("face_dynamics.start_recording", icon="REC")
    row = layout.row(align=True)
    row.operator("face_dynamics.calibrate")
    row.operator("face_dynamics.disconnect")
    header, body = layout.panel("face_dynamics_live_adjust", default_closed=True)
    header.label(text="Adjust")
    if body and (performer := settings.performers.get(str(connection.uid))):
        body.prop(settings, "countdown")
        body.prop(performer, "smoothing")
        body.prop(performer, "mirror")
        column = body.column(align=True)
        for region in REGIONS:
            column.prop(performer, f"gain_{region.lower()}")
