"""The import's options, in the file browser and in the dialog that a dropped file opens."""

import textwrap
from typing import Any

from bpy.types import UILayout

from ....core.takes.options import REGIONS

DIALOG_WIDTH = 340  # pixels, at an interface scale of 1

ASKED = {"fps": "Samples per Second", "angle_unit": "Angles in", "weight_scale": "Full Weight Is"}
"""The options that a file may leave open, and their labels under the question."""

_LETTERS = 56  # in a line of the dialog


def draw_options(layout: UILayout, options: Any) -> None:
    draw_take_options(layout, options)
    if body := section(layout, "Tracker", closed=True):
        for name in ASKED:
            body.prop(options, name)
        body.column().prop(options, "flip")


def draw_take_options(layout: UILayout, options: Any) -> None:
    layout.use_property_split, layout.use_property_decorate = True, False
    layout.prop(options, "start_frame")
    for name in ("mirror", "translation", "audio"):
        layout.prop(options, name)

    if body := section(layout, "Clean Up", closed=False):
        body.prop(options, "neutral")
        if options.neutral in {"FRAME", "FILE"}:
            body.prop(options, f"neutral_{options.neutral.lower()}")
        body.prop(options, "smoothing")
        body.prop(options, "longest_gap")
        trim = body.column(align=True)
        trim.prop(options, "trim_start")
        trim.prop(options, "trim_end")

    if body := section(layout, "Regions", closed=True):
        body.use_property_split = False
        column = body.column(align=True)
        for region in REGIONS:
            row = column.split(factor=0.4, align=True)
            row.prop_enum(options, "regions", region)
            gain = row.row(align=True)
            gain.active = region in options.regions
            gain.prop(options, f"gain_{region.lower()}", text="Gain")

    if body := section(layout, "Keys", closed=True):
        for name in ("tolerance", "whole_frames", "as_strip"):
            body.prop(options, name)


def draw_take_question(layout: UILayout, options: Any) -> None:
    draw_question(layout, options.question)
    layout.prop(options, options.asked, text=ASKED[options.asked])


def draw_question(layout: UILayout, question: str) -> None:
    column = layout.column(align=True)
    for line in textwrap.wrap(question, _LETTERS):
        column.label(text=line, translate=False)


def section(layout: UILayout, title: str, closed: bool) -> UILayout | None:
    header, body = layout.panel(f"face_dynamics_import_{title}", default_closed=closed)
    header.label(text=title)
    return body
