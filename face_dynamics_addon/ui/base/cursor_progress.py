"""Progress for a job that keeps Blender busy, during which only the mouse pointer is redrawn."""

from collections.abc import Iterator
from contextlib import contextmanager

from bpy.types import Context

from ....core.progress import Progress


@contextmanager
def cursor_progress(context: Context) -> Iterator[Progress]:
    """The pointer shows how far each step has come."""
    manager = context.window_manager
    manager.progress_begin(0, 1)
    try:
        yield lambda _step, done, total: manager.progress_update(done / total if total else 0)
    finally:
        manager.progress_end()
