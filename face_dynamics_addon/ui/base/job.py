"""What the operators share whose job runs beside the user's work: progress, Esc, and a safe moment for the result."""

from typing import Any, ClassVar, cast

import bpy
from bpy.types import Context, Event, Object, Scene, Timer

from ....core.errors import FaceDynamicsError
from .job_progress import RunningJob, draw_status, jobs, redraw_progress
from .operators import FaceOperator, Status, changing_scene

_TICK = 0.1  # seconds between looks at the job


class JobOperator(FaceOperator):
    """Subclasses pass their job to `watch`, and write `finish`. One job runs at a time."""

    activity: ClassVar[str]
    """Such as "Tracking"."""

    @classmethod
    def is_free(cls) -> bool:
        """For `poll`: whether no job runs."""
        if jobs:
            cls.poll_message_set("Face Dynamics is tracking or simulating. Wait for it, or press Esc.")
        return not jobs

    def watch(self, context: Context, job: RunningJob) -> None:
        """The operator then has to return RUNNING_MODAL."""
        # Undo and renaming leave these as they are, and every reference to the data invalid.
        self._face_id, self._scene_id = self.face.session_uid, self.scene.session_uid
        self._job = job
        jobs.append(job)
        self._timer: Timer | None = context.window_manager.event_timer_add(_TICK, window=context.window)
        context.window_manager.modal_handler_add(self)

    def collect(self) -> None:
        """Called as soon as the job has ended, and until `finish` is."""

    def finish(self, face: Object, scene: Scene) -> None:
        """Put the job's result on the face."""
        raise NotImplementedError

    def fail(self, error: FaceDynamicsError) -> None:
        self.report({"ERROR"}, str(error))

    def modal(self, context: Context, event: Event) -> Status:
        if self._job.closed or (event.type, event.value) == ("ESC", "PRESS"):
            self.cancel(context)
            self.report({"INFO"}, f"{self.activity} was cancelled. Nothing has changed.")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return {"PASS_THROUGH"}
        try:
            return self._advance(context)
        except FaceDynamicsError as error:
            self.cancel(context)
            self.fail(error)
            return {"CANCELLED"}

    def cancel(self, context: Context) -> None:
        """Blender calls this too: before it loads another file or closes the window, and when a dialog is left."""
        if timer := getattr(self, "_timer", None):
            context.window_manager.event_timer_remove(timer)
            self._timer = None
            self._job.close()
            jobs.clear()
        redraw_progress(context)

    def _advance(self, context: Context) -> Status:
        if ended := self._job.wait():
            self.collect()
            self._job.progress = ("Done. Waiting for you to finish editing", 0, None)
        face = next((obj for obj in bpy.data.objects if obj.session_uid == self._face_id and obj.users_scene), None)
        if not ended or _is_busy(context, face):
            redraw_progress(context)
            return {"PASS_THROUGH"}
        self.cancel(context)
        scene = next((scene for scene in bpy.data.scenes if scene.session_uid == self._scene_id), None)
        if not face or not scene:
            raise FaceDynamicsError(f"The face was deleted while {self.activity.lower()}. Select one, and try again.")
        with context.temp_override(scene=scene), changing_scene():
            self.finish(face, scene)
        return {"FINISHED"}


def _is_busy(context: Context, face: Object | None) -> bool:
    """Whether keying now would cut into the user's edit, drag, stroke or render, or its undo step."""
    running = (operator for window in context.window_manager.windows for operator in window.modal_operators)
    others = (operator for operator in running if not isinstance(operator, JobOperator))
    return (
        any(operator.bl_options & {"UNDO", "BLOCKING"} for operator in others)
        or context.mode.startswith(("EDIT", "SCULPT", "PAINT"))
        or bool(face and face.mode == "EDIT")
        or bpy.app.is_job_running("RENDER")
    )


def register() -> None:
    cast(Any, bpy.types.STATUSBAR_HT_header).prepend(draw_status)


def unregister() -> None:
    while jobs:
        jobs.pop().close()
    cast(Any, bpy.types.STATUSBAR_HT_header).remove(draw_status)
