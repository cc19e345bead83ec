"""Track Depth Capture's options, and the question that it asks of a capture that lacks its intrinsics or a unit."""

from typing import Any

from bpy.types import UILayout

from ..takes.import_dialog import draw_question, draw_take_options, section


def draw_capture_options(layout: UILayout, options: Any) -> None:
    draw_take_options(layout, options)
    if body := section(layout, "Performer", closed=False):
        row = body.row()
        row.enabled = not options.add_points
        row.prop(options, "add_points" if options.add_points else "add_head", text="Fitted Head")
        body.prop(options, "add_points")
    if body := section(layout, "Sensor", closed=True):
        _draw_sensor(body, options)
        _draw_timing(body, options)
        body.prop(options, "model")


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
