"""Track Depth Capture's options, and the question that it asks of a capture that lacks its intrinsics or unit."""

from typing import Any

from bpy.types import UILayout

from .import_dialog import draw_question, draw_take_options, section


def draw_capture_options(layout: UILayout, options: Any) -> None:
    draw_take_options(layout, options)
    if body := section(layout, "Performer", closed=False):
        row = body.row()
        row.enabled = not options.add_points
        row.prop(options, "add_points" if options.add_points else "add_head", text="Fitted Head")
        body.prop(options, "add_points")
    if body := section(layout, "Sensor", closed=True):
        _draw_sensor(body, options)
        body.prop(options, "fps")
        body.prop(options, "model")


def draw_sensor_question(layout: UILayout, options: Any) -> None:
    cause, *advice = options.question.split(". ")
    for_a_window = [sentence for sentence in advice if "--" not in sentence]  # and not for the command line
    draw_question(layout, ". ".join([cause, *for_a_window]).rstrip(".") + ". Choose the sensor, or give its figures.")
    layout.use_property_split, layout.use_property_decorate = True, False
    _draw_sensor(layout, options)


def _draw_sensor(layout: UILayout, options: Any) -> None:
    layout.prop(options, "sensor")
    layout.prop(options, "intrinsics_file")
    column = layout.column()
    column.active = not options.intrinsics_file
    column.row().prop(options, "focal_length")
    column.row().prop(options, "centre")
    layout.prop(options, "depth_unit")
