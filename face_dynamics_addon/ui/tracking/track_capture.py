"""Track Face, from a video or a depth capture. A script waits for it; in a window it runs beside the user's work."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context, Event, Object, Scene

from ....core.captures.options import QUESTIONS, RECORDING_SUFFIXES, SENSORS, SUFFIXES, CaptureOptions
from ....core.errors import FaceDynamicsError
from ....core.footage.options import PICTURE_SUFFIXES, VIDEO_SUFFIXES, VideoOptions
from ....core.tracking.exchange import Answer, Request
from ....core.tracking.video.landmarker_file import NeedsLandmarker
from ...tracking.landmarker import download_address, keep_landmarker
from ...tracking.process import TrackingProcess
from ..base.job import JobOperator
from ..base.operators import Status, menu_entry
from ..base.panels import why_no_face
from ..takes.take_options import FRESH, HIDDEN, DropOnViewport, TakeOperator
from .capture_dialog import draw_capture_options, draw_capture_question, draw_landmarker_question

_PICKED = dict.fromkeys((*VIDEO_SUFFIXES, *PICTURE_SUFFIXES, *SUFFIXES))
_SENSORS = [
    ("NONE", "From the Capture", "The capture holds its own intrinsics and unit"),
    *((name, sensor.label, "Typical figures, for what the capture lacks") for name, sensor in SENSORS.items()),
]
_TIME_UNITS = [
    ("AUTO", "From the Names", "Tell it from the size and the steps of the numbers"),
    ("s", "Seconds", "The names hold timestamps in seconds"),
    ("ms", "Milliseconds", "The names hold timestamps in milliseconds"),
    ("us", "Microseconds", "The names hold timestamps in microseconds"),
    ("ns", "Nanoseconds", "The names hold timestamps in nanoseconds"),
    ("frames", "Frames", "The names hold no timestamps, and the images play at the Rate"),
]
_MIRRORED = [
    ("AUTO", "As the Sensor Gives Them", "Mirrored for the Kinect v2, and for no other"),
    ("YES", "Mirrored", "The frames are mirror images, and are flipped back"),
    ("NO", "Not Mirrored", "The frames show the performer as another person sees them"),
]


class TrackCapture(TakeOperator, JobOperator):
    """Track the face in a video or depth capture, and play it on the active character. Your own animation is kept"""

    bl_idname = "face_dynamics.track_capture"
    bl_label = "Track Face"
    activity = "Tracking"

    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in _PICKED), options={"HIDDEN"})
    performer: IntProperty(
        name="Face Number", description="Whom to follow, counting from 1 at the left. 0 is the largest face",
        min=0, soft_max=10, **FRESH,
    )  # fmt: skip
    add_footage: BoolProperty(
        name="Footage", description="Play the video beside the character, for reference. It is not rendered or packed",
        default=True, **FRESH,
    )  # fmt: skip
    landmarker: StringProperty(
        name="Model File", description="Google's face_landmarker.task, if you have it", subtype="FILE_PATH", **FRESH
    )
    download_landmarker: BoolProperty(
        name="Download from Google", description="Fetch the landmark model (3.8 MB), unless it is here", **FRESH
    )
    asks_landmarker: BoolProperty(description="Whether the dialog is asking for the landmark model", **HIDDEN)
    sensor: EnumProperty(name="Sensor", description="The camera that recorded it", items=_SENSORS, **FRESH)
    intrinsics_file: StringProperty(
        name="Calibration", description="An Open3D, ROS or OpenCV file: its name beside the capture, or its path",
        **FRESH,
    )  # fmt: skip
    focal_length: FloatVectorProperty(
        name="Focal Length", description="fx and fy, in pixels. 0 leaves them to the capture", size=2, min=0, **FRESH
    )
    centre: FloatVectorProperty(
        name="Centre", description="cx and cy, in pixels. 0 means the middle of the image", size=2, **FRESH
    )
    depth_unit: FloatProperty(
        name="Depth Unit", description="Metres for each count: 0.001 for millimetres. 0 leaves it to the capture",
        min=0, max=10, step=0.01, precision=6, **FRESH,
    )  # fmt: skip
    fps: FloatProperty(
        name="Rate",
        description="Frames per second, for images with no timestamps. 0 means 30",
        min=0,
        max=1000,
        **FRESH,
    )
    time_unit: EnumProperty(
        name="Time Unit", description="What the numbers in the names of the frames count", items=_TIME_UNITS, **FRESH
    )
    mirrored: EnumProperty(name="Frames", description="Whether the frames are mirror images", items=_MIRRORED, **FRESH)
    model: StringProperty(name="Face Model", description="The path of a model built from your own scans", **FRESH)
    add_head: BoolProperty(
        name="Fitted Head", description="Add the performer's own head, with 52 shape keys, playing the take", **FRESH
    )
    add_points: BoolProperty(
        name="Point Cloud", description="Add the fitted head with the depth around it, to check the fit", **FRESH
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        return cls.is_free()

    def invoke(self, context: Context, event: Event) -> Status:
        self.interactive = not bpy.app.background
        if not self.interactive:
            return self.execute(context)
        if self.asks_landmarker:
            self.download_landmarker = bpy.app.online_access
            return self.open_dialog(context, "Video Needs a Landmark Model", "Continue")
        return self.open_dialog(context, Path(self.filepath).name, "Track")

    def draw(self, context: Context) -> None:
        assert self.layout
        if self.asks_landmarker:
            draw_landmarker_question(self.layout, self)
        else:
            (draw_capture_question if self.question else draw_capture_options)(self.layout, self)

    def execute(self, context: Context) -> Status:
        status = super().execute(context)
        return {"RUNNING_MODAL"} if self.interactive and "FINISHED" in status else status

    def run(self, context: Context) -> None:
        from ...tracking.applying import check_rig, track_request

        face, scene, request = self.face, self.scene, self._request()
        check_rig(face, scene, self.import_options(request.path))
        if self.asks_landmarker and request.video.landmarker:
            keep_landmarker(request.video.landmarker)
        if self.download_landmarker:
            request = replace(request, download=download_address(request.video.landmarker))
        if not self.interactive:
            self._apply(face, scene, track_request(request, lambda *_: None))
            return
        self._process = TrackingProcess(request)
        self._answer: Answer | None = None
        self.watch(context, self._process)

    def collect(self) -> None:
        self._answer = self._answer or self._process.result()

    def finish(self, face: Object, scene: Scene) -> None:
        assert self._answer
        self._apply(face, scene, self._answer)

    def fail(self, error: FaceDynamicsError) -> None:
        if isinstance(error, (*QUESTIONS, NeedsLandmarker)):
            choices = self.as_keywords(ignore=("question",)) | {"asks_landmarker": isinstance(error, NeedsLandmarker)}
            cast(Any, bpy.ops).face_dynamics.track_capture("INVOKE_DEFAULT", **choices, question=str(error))
        else:
            super().fail(error)

    def _apply(self, face: Object, scene: Scene, tracked: Answer) -> None:
        from ...tracking.applying import apply_tracked

        summary = apply_tracked(face, scene, tracked, self.import_options(self._request().path), self.add_footage)
        self.tell(str(summary), summary.notes)

    def _request(self) -> Request:
        if not self.filepath:
            raise FaceDynamicsError("Nothing was chosen. Choose a video, a recording, or any frame in its folder.")
        path = Path(bpy.path.abspath(self.filepath))
        folder = path if path.is_dir() else path.parent
        centre = self.centre if any(self.centre) else ()
        figures = (*self.focal_length, *centre) if any(self.focal_length) else None
        intrinsics = folder / bpy.path.abspath(self.intrinsics_file) if self.intrinsics_file else figures
        sensor = None if self.sensor == "NONE" else self.sensor
        time_unit = None if self.time_unit == "AUTO" else self.time_unit
        mirrored = None if self.mirrored == "AUTO" else self.mirrored == "YES"
        options = CaptureOptions(self.depth_unit or None, self.fps or None, intrinsics, sensor, time_unit, mirrored)
        model, landmarker = (Path(bpy.path.abspath(file)) if file else None for file in (self.model, self.landmarker))
        video = VideoOptions(self.performer or None, landmarker)
        return Request(path, options, model, self.add_head, self.add_points, video)


class DropCapture(DropOnViewport):
    bl_idname = "FACE_DYNAMICS_FH_capture"
    bl_label = "Track Face"
    bl_import_operator = TrackCapture.bl_idname
    bl_file_extensions = ";".join(RECORDING_SUFFIXES)


class DropFootage(DropOnViewport):
    """Blender has its own uses for a dropped video or image, so this is offered only while a face is active."""

    bl_idname = "FACE_DYNAMICS_FH_footage"
    bl_label = "Track Face"
    bl_import_operator = TrackCapture.bl_idname
    bl_file_extensions = ";".join(
        each for each in (*VIDEO_SUFFIXES, *PICTURE_SUFFIXES) if each not in RECORDING_SUFFIXES
    )

    @classmethod
    def poll_drop(cls, context: Context | None) -> bool:
        return bool(context and super().poll_drop(context) and not why_no_face(context))


CALLBACKS = [(bpy.types.TOPBAR_MT_file_import, menu_entry(TrackCapture, "Face Video or Depth Capture"))]
