"""The progress of the tracking or the simulation that is running, in the sidebar and the status bar."""

from typing import Protocol

from bpy.types import Context, Header, UILayout

from ...tracking.process import TrackingProcess
from .panels import redraw_sidebars


class RunningJob(Protocol):
    progress: tuple[str, int, int | None]
    """What its `Progress` was last given."""
    closed: bool

    def wait(self, seconds: float = 0) -> bool:
        """Whether it has ended within that time."""

    def close(self) -> None:
        """End it, if it still runs."""


jobs: list[RunningJob] = []
"""Holds the job while there is one."""


def is_tracking() -> bool:
    return any(isinstance(job, TrackingProcess) for job in jobs)


def draw_progress(layout: UILayout) -> None:
    for step, done, total in (job.progress for job in jobs):
        text = f"{step} {done} of {total}" if total else f"{step} {done or ''}".rstrip()
        layout.progress(factor=done / total if total else 0.0, text=text)
        layout.label(text="Press Esc to cancel")


def draw_status(header: Header, context: Context) -> None:
    if jobs:
        row = header.layout.row()
        row.ui_units_x = 20
        draw_progress(row)


def redraw_progress(context: Context) -> None:
    for window in context.window_manager.windows:
        window.workspace.status_text_set_internal(None)  # the one way to have the status bar redrawn
    redraw_sidebars()
