"""Connect, Calibrate, Record, and what becomes of a recording."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import bpy
from bpy.types import Context, Event, Object

from ....core.errors import FaceDynamicsError
from ....core.streams.options import APPS, WEBCAM
from ...bakes.bake_record import is_baked
from ...face import cache
from ...live.state import connections, unfinished_recordings
from ..base.cursor_progress import cursor_progress
from ..base.operators import FaceOperator, Status
from . import flesh, running
from .settings import cleanup_of, live_settings

if TYPE_CHECKING:
    from ...live.connection import Connection, SampleSource


def _connection(face: Object) -> "Connection":
    if face.session_uid not in connections:
        raise FaceDynamicsError("Connect a performer first.")
    return cast("Connection", connections[face.session_uid])


def _require_idle(face: Object) -> None:
    if face.session_uid in connections and _connection(face).recorder:
        raise FaceDynamicsError("A take is being recorded. Stop it first.")


def _open_source() -> "SampleSource":
    from ....core.streams.receiver import Receiver
    from ...live.webcam import Webcam

    settings = live_settings()
    if settings.source == WEBCAM:
        return Webcam(bpy.path.abspath(settings.camera.strip() or "1"))
    phone = settings.phone if APPS[settings.source].needs_hello else ""
    return Receiver(settings.source, settings.host, settings.port, phone)


class Connect(FaceOperator):
    bl_idname = "face_dynamics.connect"
    bl_label = "Connect"
    bl_description = "Let a performer drive this character. It is a preview: nothing is keyed or saved"
    bl_options = set()  # noqa: RUF012

    @classmethod
    def require(cls, face: Object, /) -> None:
        if face.session_uid in connections:
            raise FaceDynamicsError("This character is connected already.")

    def run(self, context: Context) -> None:
        from ...live.connection import connect

        cleanup = partial(cleanup_of, self.face.session_uid)
        cleanup()  # which makes the performer's fields
        flesh.hide()  # The rig may have to be measured.
        with cursor_progress(context) as progress:
            connect(self.face, self.scene, _open_source(), cleanup, progress)
        running.start()
        if is_baked(self.face):
            self.warn(["The bake plays under the performer. To see them alone, press Edit Source before connecting."])


class Disconnect(FaceOperator):
    bl_idname = "face_dynamics.disconnect"
    bl_label = "Disconnect"
    bl_description = "Stop listening, and put the character back as it was"
    bl_options = set()  # noqa: RUF012

    @classmethod
    def require(cls, face: Object, /) -> None:
        _connection(face)
        _require_idle(face)

    def run(self, context: Context) -> None:
        _connection(self.face).close()


class Calibrate(FaceOperator):
    bl_idname = "face_dynamics.calibrate"
    bl_label = "Calibrate"
    bl_description = "Take the performer's face and head, as they are now, for their rest. Relax, and look ahead"
    bl_options = set()  # noqa: RUF012

    @classmethod
    def require(cls, face: Object, /) -> None:
        Disconnect.require(face)

    def run(self, context: Context) -> str:
        _connection(self.face).calibrate()
        return "This is now the resting face."


class StartRecording(FaceOperator):
    bl_idname = "face_dynamics.start_recording"
    bl_label = "Record"
    bl_description = "Count down, play the scene from this frame, and record the performer as a take"
    bl_options = set()  # noqa: RUF012

    @classmethod
    def require(cls, face: Object, /) -> None:
        Disconnect.require(face)

    def run(self, context: Context) -> None:
        _connection(self.face).record(live_settings().countdown)


class StopRecording(FaceOperator):
    bl_idname = "face_dynamics.stop_recording"
    bl_label = "Stop Recording"
    bl_description = "Add what was recorded to the takes, and disconnect so that it can play"
    bl_options = {"UNDO"}  # noqa: RUF012

    @classmethod
    def require(cls, face: Object, /) -> None:
        if not _connection(face).recorder:
            raise FaceDynamicsError("Nothing is being recorded.")

    def run(self, context: Context) -> None:
        summary = _connection(self.face).finish()
        self.tell(str(summary), summary.notes)


def _newest_unfinished() -> Path:
    if not (paths := unfinished_recordings()):
        raise FaceDynamicsError("No recording is waiting to be recovered.")
    cache.clear_answers()
    return paths[0]


class RecoverRecording(FaceOperator):
    bl_idname = "face_dynamics.recover_recording"
    bl_label = "Recover"
    bl_description = "Add the recording that was cut off to this character's takes"
    bl_options = {"UNDO"}  # noqa: RUF012

    @classmethod
    def require(cls, face: Object, /) -> None:
        if face.session_uid in connections:
            raise FaceDynamicsError("Disconnect first, so that the take can play.")

    def run(self, context: Context) -> None:
        from ...live.recordings import add_recording

        summary = add_recording(self.face, self.scene, _newest_unfinished())
        self.tell(str(summary), summary.notes)


class DiscardRecording(FaceOperator):
    bl_idname = "face_dynamics.discard_recording"
    bl_label = "Discard Recording"
    bl_description = "Delete the recording that was cut off. This cannot be undone"
    bl_options = set()  # noqa: RUF012

    def invoke(self, context: Context, event: Event) -> Status:
        return context.window_manager.invoke_confirm(self, event)

    def run(self, context: Context) -> None:
        path = _newest_unfinished()
        try:
            path.unlink()
        except OSError as error:
            raise FaceDynamicsError(f"Cannot delete {path}: {error.strerror}.") from error
