"""Live Flesh: its button, its timer, and the moments at which its preview has to follow or to go."""

from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Context, Depsgraph, Object, Scene, UILayout

from ...live.state import flesh_faults, has_flesh_display, live_flesh
from ..base.operators import FaceOperator
from ..base.panels import paragraph, redraw_sidebars

TICK = 1 / 60  # seconds


class ToggleLiveFlesh(FaceOperator):
    bl_idname = "face_dynamics.toggle_live_flesh"
    bl_label = "Live Flesh"
    bl_description = "Preview the flesh while you play, scrub, pose or perform. Nothing is keyed, rendered or saved"
    bl_options = set()  # noqa: RUF012

    def run(self, context: Context) -> None:
        from ...live.flesh import turn_on

        if flesh := live_flesh.get(self.face.session_uid):
            flesh.close()
            return
        turn_on(self.face, self.scene)
        if not bpy.app.timers.is_registered(tick):
            bpy.app.timers.register(tick)


def draw_live_flesh(layout: UILayout, context: Context, face: Object) -> None:
    flesh = live_flesh.get(face.session_uid)
    layout.operator(ToggleLiveFlesh.bl_idname, icon="HIDE_OFF" if flesh else "HIDE_ON", depress=bool(flesh))
    if flesh and flesh.waits:
        paragraph(layout, context, f"Live Flesh waits {flesh.waits}.")
    elif fault := flesh_faults.get(face.session_uid):
        paragraph(layout, context, fault)


def tick() -> float | None:
    from ...live.flesh import advance_all

    if not bpy.app.is_job_running("RENDER"):
        waits = [each.waits for each in live_flesh.values()]
        advance_all()
        if waits != [each.waits for each in live_flesh.values()]:
            redraw_sidebars()
    return TICK if live_flesh else None


@persistent  # type: ignore[untyped-decorator]
def hide(*_: object) -> None:
    """Before data is saved, replaced or worked on, and after undo or an auto-save has brought a preview back."""
    if has_flesh_display():
        from ...live.flesh import hide_all

        hide_all()


@persistent  # type: ignore[untyped-decorator]
def _turn_off(*_: object) -> None:
    flesh_faults.clear()
    for flesh in list(live_flesh.values()):
        flesh.close()


@persistent  # type: ignore[untyped-decorator]
def _frame_changing(scene: Scene, *_: object) -> None:
    if live_flesh:
        from ...live.flesh import frame_changing

        frame_changing(scene)


@persistent  # type: ignore[untyped-decorator]
def _evaluating(scene: Scene, *_: object) -> None:
    if live_flesh:
        from ...live.flesh import evaluating

        evaluating(scene)


def _file_menu_opened(*_: object) -> None:
    """Menu Search also draws the menu."""
    for flesh in live_flesh.values():
        flesh.file_menu_opened()


def _follower(by_frame: bool) -> Any:
    def follow(_scene: Scene, graph: Depsgraph) -> None:
        if live_flesh:
            from ...live.flesh import evaluated

            evaluated(graph, by_frame)

    return persistent(follow)


_handlers: Any = bpy.app.handlers
CALLBACKS = [
    (bpy.types.TOPBAR_MT_file, _file_menu_opened),
    (_handlers.load_pre, _turn_off),
    *(
        (getattr(_handlers, name), hide)
        for name in ("save_pre", "load_post", "undo_pre", "undo_post", "redo_pre", "redo_post")
    ),
    (_handlers.frame_change_pre, _frame_changing),
    (_handlers.frame_change_post, _follower(by_frame=True)),
    (_handlers.depsgraph_update_pre, _evaluating),
    (_handlers.depsgraph_update_post, _follower(by_frame=False)),
]


def unregister() -> None:
    _turn_off()
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)
