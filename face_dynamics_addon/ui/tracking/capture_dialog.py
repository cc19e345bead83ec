"""Track Face's options, and its questions: for a capture's intrinsics or unit, and for the landmark model."""

from pathlib import Path
from typing import Any, cast

import bpy
from bpy.types import UILayout

from ....core.captures.options import RECORDING_SUFFIXES
from ....core.footage.options import VIDEO_SUFFIXES
from ....core.tracking.video.landmarker_file import URL
from ...tracking.landmarker import offline_advice
from ..takes.import_dialog import draw_question, draw_take_options, section


def draw_capture_options(layout: UILayout, options: Any) -> None:
    draw_take_options(layout, options)
    suffix = Path(options.filepath).suffix.lower()
    may_be_depth = suffix not in VIDEO_SUFFIXES or suffix in RECORDING_SUFFIXES
    if body := section(layout, "Performer", closed=False):
        body.prop(options, "performer")
        body.prop(options, "add_footage")
        row = body.row()
        row.enabled = not options.add_points
        row.prop(options, "add_points" if options.add_points else "add_head", text="Fitted Head")
        if may_be_depth:
            body.prop(options, "add_points")
        body.prop(options, "model")
    if may_be_depth and (body := section(layout, "Sensor", closed=True)):
        _draw_sensor(body, options)
        _draw_timing(body, options)


def draw_landmarker_question(layout: UILayout, options: Any) -> None:
    draw_question(
        layout,
        "Faces are found with Google's Face Landmarker model (3.8 MB, Apache 2.0 licence). It is needed once, and runs "
        "on this computer: your video is sent nowhere.",
    )
    if bpy.app.online_access:
        row = layout.row()
        row.active = not options.landmarker
        row.prop(options, "download_landmarker")
    else:
        draw_question(layout, offline_advice())
        cast(Any, layout.operator("wm.url_open", text="Get It in a Browser", icon="URL")).url = URL
    layout.prop(options, "landmarker", text="Or Use File")


def draw_capture_question(layout: UILayout, options: Any) -> None:
    cause, *advice = options.question.split(". ")
    for_a_window = [sentence for sentence in advice if "--" not in sentence]  # and not for the command line
    of_time = "--time-unit" in options.question
    request = "Choose which, and for frames their rate." if of_time else "Choose the sensor, or give its figures."
    draw_question(layout, f"{'. '.join([cause, *for_a_window]).rstrip('.')}. {request}")
    layout.use_property_split, layout.use_property_decorate = True, False
    (_draw_timing if of_time else _draw_sensor)(layout, options)


def _draw_timing(layout: UILayout, options: Any) -> None:
    layout.prop(options, "time_unit")
    layout.prop(options, "fps")


def _draw_sensor(layout: UILayout, options: Any) -> None:
    layout.prop(options, "sensor")
    layout.prop(options, "mirrored")
    layout.prop(options, "intrinsics_file")
    column = layout.column()
    column.active = not options.intrinsics_file
    column.row().prop(options, "focal_length")
    column.row().prop(options, "centre")
    layout.prop(options, "depth_unit")
