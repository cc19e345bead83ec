"""The timer that advances the connections, and the moments at which they have to let go of the rig."""

import time
from contextlib import suppress
from typing import Any, cast

import bpy
from bpy.app.handlers import persistent
from bpy.types import Scene

from ...live import transport
from ...live.state import connections, faults, previewed
from ...properties.declaring import handlers
from ..base.panels import redraw_sidebars
from . import flesh

TICK = 0.004  # seconds between looks at the sources
_REDRAW = 0.2  # seconds between redraws of the sidebar
_redrawn = 0.0


def start() -> None:
    if not bpy.app.timers.is_registered(tick):
        bpy.app.timers.register(tick)


def tick() -> float | None:
    global _redrawn
    from ...live.connection import advance_all

    advance_all()
    if not connections or time.monotonic() - _redrawn > _REDRAW:
        _redrawn = time.monotonic()
        redraw_sidebars()
    return TICK if connections else None


@persistent  # type: ignore[untyped-decorator]
def _disconnect(*_: object) -> None:
    """Undoing and loading replace the data that a connection refers to."""
    faults.clear()
    for connection in list(connections.values()):
        connection.close()


@persistent  # type: ignore[untyped-decorator]
def _restore(*_: object) -> None:
    """Before saving, and after an undo step or an auto-save has brought a pose back. The next sample shows again."""
    if previewed():
        from ...live.preview import restore_all

        restore_all(cast(Scene, bpy.context.scene))


@persistent  # type: ignore[untyped-decorator]
def _frame_changed(scene: Scene, *_: object) -> None:
    if connections and not bpy.app.is_job_running("RENDER"):
        for connection in connections.values():
            with suppress(ReferenceError):  # The next tick closes it.
                connection.preview.show_again(scene)


@persistent  # type: ignore[untyped-decorator]
def _saving(*_: object) -> None:
    transport.set_own_sync(True)


@persistent  # type: ignore[untyped-decorator]
def _saved(*_: object) -> None:
    transport.set_own_sync(False)


_handlers: Any = bpy.app.handlers
CALLBACKS = [
    *((each, _disconnect) for each in (_handlers.load_pre, _handlers.undo_pre, _handlers.redo_pre)),
    *((each, _restore) for each in (_handlers.save_pre, _handlers.load_post, _handlers.undo_post, _handlers.redo_post)),
    (_handlers.frame_change_post, _frame_changed),
    (_handlers.save_pre, _saving),
    *((each, _saved) for each in (_handlers.save_post, _handlers.save_post_fail)),
]


def _job_starting(face: bpy.types.Object) -> None:
    """A job would take the pose and the flesh that show for the user's own."""
    if connection := connections.get(face.session_uid):
        connection.close()
    flesh.hide()


def register() -> None:
    handlers["job_starting"] = _job_starting


def unregister() -> None:
    _disconnect()
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)
