"""One performer connected to one character. A timer calls `advance_all`; nothing here waits or has a thread."""

import time
from collections.abc import Callable
from typing import Protocol, cast

import bpy
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.errors import FaceDynamicsError
from ...core.progress import Progress, no_progress
from ...core.streams.following import SILENCE
from ...core.streams.performer import Performer
from ...core.streams.recording import EmptyRecording, Recorder
from ...core.streams.sample import Sample
from ...core.takes.cleanup import Performance
from ...core.takes.options import Cleanup
from ..edits import catch_up
from ..face import cache
from ..importing.summary import ImportSummary
from ..retarget.pose_finding import measure_if_human, needs_measuring
from ..retarget.preview_record import end_preview
from . import transport
from .preview import PosePreview, restore_all
from .recordings import add_recording, new_recorder
from .state import connections, faults

_GONE = "Part of the character was deleted or renamed. Connect again."

_calibrations: dict[tuple[int, str], Floats] = {}  # by face and protocol, so that the next take needs no new one


class SampleSource(Protocol):
    """Where samples come from. `streams.receiver.Receiver` describes each member."""

    protocol: str

    @property
    def sender(self) -> str: ...
    def advice(self) -> list[str]: ...
    def poll(self) -> list[Sample]: ...
    def drain(self) -> list[Sample]: ...
    def close(self) -> None: ...


class Connection:
    def __init__(self, face: Object, scene: Scene, source: SampleSource, cleanup: Callable[[], Cleanup]) -> None:
        self.face, self.scene, self.source, self._cleanup = face, scene, source, cleanup
        self.uid, self.performer, self.preview = face.session_uid, Performer(), PosePreview(face, scene)
        if (resting := _calibrations.get((self.uid, source.protocol))) is not None:
            self.performer.rest_at(resting)
        self.recorder: Recorder | None = None
        self._origin = (0, 0.0)  # a frame, and the `time.perf_counter` at which it plays
        self._start, self._is_rolling, self._was_edited = 0.0, False, False

    @property
    def is_arriving(self) -> bool:
        return bool(self.performer.recent) and time.perf_counter() - self.performer.recent[-1].arrival < SILENCE

    @property
    def sees_face(self) -> bool:
        return self.is_arriving and not self.performer.is_lost

    @property
    def seconds_recorded(self) -> float:
        """Negative during the countdown."""
        return time.perf_counter() - self._start

    def advance(self) -> None:
        """Record every sample that has come, and pose the rig for the newest."""
        samples, cleanup = self.source.poll(), self._cleanup()
        self._record(samples)
        if not self.face.users_scene:
            raise FaceDynamicsError(_GONE)
        if self.recorder and not self._is_rolling and self.seconds_recorded >= 0:
            self._is_rolling = True
            transport.play(self.scene, self._origin[0])
        heard = [self.performer.hear(sample, cleanup.smoothing) for sample in samples]
        if bpy.context.mode.startswith("EDIT"):
            self._was_edited = True
        elif any(heard) and not self.performer.is_lost and not bpy.app.is_job_running("RENDER"):
            self._show(self.performer.performance(cleanup))

    def calibrate(self) -> None:
        """Take the face and head as they are now for their rest."""
        self.performer.calibrate()
        _calibrations[self.uid, self.source.protocol] = self.performer.resting

    def record(self, countdown: float) -> None:
        """After so many seconds, play the scene from its current frame, and record.

        If another performer is recording, the scene plays for them, and this take keeps time with theirs.
        """
        start = time.perf_counter() + countdown
        if other := next((each for each in connections.values() if each.recorder and each.scene == self.scene), None):
            frame, moment = other._origin
        else:
            transport.pause(self.scene)
            frame, moment = self.scene.frame_current, start
        self.recorder = new_recorder(frame, moment, self.source.protocol, self._cleanup(), self.performer.resting)
        self._origin, self._start = (frame, moment), max(start, moment)

    def finish(self) -> ImportSummary:
        """Disconnect, so that the take can play, and add what was recorded to the face's takes."""
        assert self.recorder
        try:
            self._record(self.source.drain())
        finally:
            self.close()
        if not self.recorder.count:
            raise FaceDynamicsError(" ".join(["Nothing was recorded.", *self.source.advice() * (not self.is_arriving)]))
        try:
            return add_recording(self.face, self.scene, self.recorder.path, self.performer.resting)
        except EmptyRecording:
            self.recorder.path.unlink()
            raise

    def close(self) -> None:
        """Stop listening, and restore the rig. A recording stays on disk, to be recovered."""
        connections.pop(self.uid, None)
        self.source.close()
        if self.recorder:
            self.recorder.close()
            if not self.recorder.count:
                self.recorder.path.unlink(missing_ok=True)
        if not is_recording():
            transport.stop()
        restore_all(cast(Scene, bpy.context.scene))
        cache.clear_answers()

    def _show(self, sample: Performance) -> None:
        try:
            if self._was_edited:
                restore_all(self.scene)
                self.preview, self._was_edited = self.preview.bound_again(), False
            self.preview.show(sample)
        except (KeyError, ValueError) as error:  # Blender finds no key or bone of a name.
            raise FaceDynamicsError(_GONE) from error

    def _record(self, samples: list[Sample]) -> None:
        if self.recorder:
            self.recorder.add([sample for sample in samples if sample.arrival >= self._start])


def connect(
    face: Object,
    scene: Scene,
    source: SampleSource,
    cleanup: Callable[[], Cleanup] = Cleanup,
    progress: Progress = no_progress,
) -> Connection:
    """Let a source drive the face, with the smoothing, mirror and gains that `cleanup` gives at each moment.

    The connection owns the source. A rig that has to be measured is, and nothing is stored.
    """
    try:
        catch_up(face)
        end_preview(face, scene)
        connection = Connection(face, scene, source, cleanup)
        if needs_measuring(connection.preview):
            measure_if_human(connection.preview, progress)
    except BaseException:
        source.close()
        raise
    connections[connection.uid] = connection
    faults.pop(connection.uid, None)
    return connection


def is_recording() -> bool:
    return any(connection.recorder for connection in connections.values())


def advance_all() -> None:
    """A connection that fails is closed, with its cause in `faults`."""
    for connection in list(connections.values()):
        try:
            connection.advance()
        except FaceDynamicsError as error:
            faults[connection.uid] = str(error)
            connection.close()
        except ReferenceError:
            faults[connection.uid] = _GONE
            connection.close()
        except BaseException:  # The timer ends with this, and nothing may go on listening.
            disconnect_all()
            raise


def disconnect_all() -> None:
    for connection in list(connections.values()):
        connection.close()
