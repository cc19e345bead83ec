"""The progress of the capture that is being tracked, in the sidebar and the status bar."""

from bpy.types import Context, Header, UILayout

from ...tracking.process import TrackingProcess

jobs: list[TrackingProcess] = []
"""Holds the job while there is one."""


def draw_progress(layout: UILayout) -> None:
    for job in jobs:
        layout.progress(factor=job.share, text=str(job))
        layout.label(text="Press Esc to cancel")


def draw_status(header: Header, context: Context) -> None:
    if jobs:
        row = header.layout.row()
        row.ui_units_x = 20
        draw_progress(row)


def redraw_progress(context: Context) -> None:
    for window in context.window_manager.windows:
        window.workspace.status_text_set_internal(None)  # the one way to have the status bar redrawn
        for area in window.screen.areas:
            for region in area.regions:
                if (area.type, region.type) == ("VIEW_3D", "UI"):
                    region.tag_redraw()
