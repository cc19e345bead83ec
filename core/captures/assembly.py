"""From a container's stored frames to a Capture: the one place that settles lens, sides, unit, time and holes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import FaceDynamicsError
from ..geometry.camera import Camera
from ..libraries import MissingLibrary
from .calibration import Calibration, read_calibration
from .capture import Capture, Frame, Skipped
from .checks import check_frames, reading
from .clocks import named_seconds
from .depth_scale import check_unit, plain_depth, unit_note, usual_unit
from .lens import Lens, fitted, flipped, sensor_lens, undistorted
from .options import SENSORS, CaptureOptions, NeedsIntrinsics
from .prefetch import side_by_side
from .recording import Exposure, Recording
from .timing import USUAL_FPS, timed

_MOST_BAD_AT_START = 100  # frames
_UNIT_SAMPLES = 12  # frames


def assemble(recording: Recording, options: CaptureOptions) -> Capture:
    name = recording.path.name
    check_frames(name, recording.count or 0)
    exposure, first = _first_readable(recording)
    size = first.shape[1], first.shape[0]
    stated, notes = _calibration(recording, options, size), list(recording.notes)
    lens = _lens(recording, options, stated, size, exposure, notes)
    unit = _unit(recording, options, stated, first, notes)
    mirrored = _mirrored(recording, options, notes)
    seconds = named_seconds(recording.names, options.time_unit, options.fps is not None)
    fps = _rate(options, stated, bool(seconds) or exposure.time is not None, notes)
    if seconds:
        recording = replace(recording, exposures=partial(_stamped, recording, seconds))

    def frame(index: int, time: float, exposure: Exposure) -> Frame:
        depth = _decoded(exposure)
        if depth.shape != first.shape or (depth.dtype.kind == "f") != (first.dtype.kind == "f"):
            raise FaceDynamicsError(f"{exposure.name} is {_layout(depth)}, but the first frame is {_layout(first)}.")
        own = exposure.camera if options.intrinsics is None else None
        seen_by = fitted(replace(lens, source=exposure.name, camera=own) if own else lens, *size)
        depth, camera = undistorted(plain_depth(depth, unit), seen_by), seen_by.camera
        if mirrored:
            depth, camera = flipped(depth, camera)
        return Frame(index, time, depth, unit, camera)

    def item(index: int, time: float, repeated: bool, exposure: Exposure) -> Frame | Skipped:
        check_frames(name, index + 1)
        try:
            if repeated:
                raise FaceDynamicsError(f"{exposure.name} has the same timestamp as the frame before it.")
            return frame(index, time, exposure)
        except MissingLibrary:
            raise
        except FaceDynamicsError as error:
            return Skipped(index, time, str(error))

    def frames() -> Iterator[Frame | Skipped]:
        jobs = (partial(item, index, *moment) for index, moment in enumerate(timed(_exposures(recording), fps)))
        return side_by_side(jobs) if recording.in_files else (job() for job in jobs)

    title = name if recording.path.is_dir() else recording.path.stem
    return Capture(title, recording.count, frames, recording.audio, tuple(notes))


def _exposures(recording: Recording) -> Iterator[Exposure]:
    """A file that breaks off gives the frames before the break, and then one that cannot be decoded."""
    name, count = recording.path.name, 0
    try:
        with reading(name):
            for exposure in recording.exposures():
                yield exposure
                count += 1
    except FaceDynamicsError as error:
        if not count:
            raise
        reason = f"Nothing can be read from frame {count} on. {error}"

        def fail() -> NDArray[Any]:
            raise FaceDynamicsError(reason)

        yield Exposure(name, fail, np.nan)


def _stamped(recording: Recording, seconds: list[float]) -> Iterator[Exposure]:
    """In order of time, which is not that of the names where 9.95 lies between 9.9 and 10.1."""
    for time, exposure in sorted(zip(seconds, recording.exposures(), strict=True), key=lambda pair: pair[0]):
        yield replace(exposure, time=time)


def _decoded(exposure: Exposure) -> NDArray[Any]:
    with reading(exposure.name):
        return exposure.decode()


def _first_readable(recording: Recording) -> tuple[Exposure, NDArray[Any]]:
    reason = "It has no frames. Check that depth was recorded."
    for index, exposure in enumerate(islice(_exposures(recording), _MOST_BAD_AT_START)):
        try:
            return exposure, _decoded(exposure)
        except MissingLibrary:
            raise
        except FaceDynamicsError as error:
            reason = reason if index else str(error)
    raise FaceDynamicsError(f"No depth can be read from {recording.path.name}. {reason}")


def _samples(recording: Recording) -> Iterator[NDArray[Any]]:
    """Frames from all over the capture: it may begin before the performer walks in."""
    for exposure in islice(_exposures(recording), 1, None, max(1, (recording.count or 0) // _UNIT_SAMPLES)):
        try:
            yield _decoded(exposure)
        except FaceDynamicsError:
            continue  # It is named when its turn comes.


def _calibration(recording: Recording, options: CaptureOptions, size: tuple[int, int]) -> Calibration:
    try:
        with reading(f"The calibration of {recording.path.name}"):
            own = recording.calibration(size)
    except FaceDynamicsError:
        if options.intrinsics is None:
            raise
        own = Calibration()
    if options.intrinsics is None:
        return own
    if isinstance(options.intrinsics, tuple):
        fx, fy, *centre = options.intrinsics
        cx, cy = centre or ((side - 1) / 2 for side in size)
        return replace(own, lens=Lens("the options", Camera(fx, fy, cx, cy), size))
    given = read_calibration(options.intrinsics, size)
    return Calibration(given.lens, given.unit or own.unit, given.fps or own.fps)


def _lens(
    recording: Recording,
    options: CaptureOptions,
    stated: Calibration,
    size: tuple[int, int],
    first: Exposure,
    notes: list[str],
) -> Lens:
    lens = stated.lens
    if lens is None:
        sensor = options.sensor or recording.sensor
        if sensor is None:
            raise NeedsIntrinsics(
                f"{recording.path.name} has no camera intrinsics (fx, fy, cx, cy). Put an Open3D, ROS or OpenCV "
                "calibration file beside the frames, give one with --intrinsics, or name the camera with --sensor: "
                f"{', '.join(SENSORS)}."
            )
        lens = sensor_lens(sensor)
        notes.append(f"The intrinsics are typical ones for: {SENSORS[sensor].label}.")
    fitted(lens, *size)  # to refuse it now, and not at every frame
    if lens.size not in (None, size) and not first.camera:
        notes.append(f"The intrinsics in {lens.source} were fitted to frames of {size[0]}x{size[1]}.")
    return lens


def _unit(
    recording: Recording, options: CaptureOptions, stated: Calibration, first: NDArray[Any], notes: list[str]
) -> float:
    if known := options.depth_unit or recording.unit:
        return known
    unit, sensor, counts = usual_unit(first), options.sensor or recording.sensor, first.dtype.kind != "f"
    if counts and stated.unit:  # It is checked too: programs mean different things by a depth scale.
        unit = stated.unit
    else:
        unit = SENSORS[sensor].unit if counts and sensor else unit
        notes.append(unit_note(unit))
    check_unit(recording.path.name, unit, chain([first], _samples(recording)))
    return unit


def _mirrored(recording: Recording, options: CaptureOptions, notes: list[str]) -> bool:
    if options.mirrored is not None:
        return options.mirrored
    if mirrored := bool(options.sensor and SENSORS[options.sensor].mirrored and recording.any_camera):
        notes.append(
            "This sensor's frames are mirror images, and were flipped back. If your recorder had done that already, "
            "give --no-mirrored (Frames: Not Mirrored in Blender)."
        )
    return mirrored


def _rate(options: CaptureOptions, stated: Calibration, stamped: bool, notes: list[str]) -> float:
    fps = options.fps or stated.fps
    if not stamped and not fps:
        notes.append(f"There are no timestamps, so the rate is taken to be {USUAL_FPS:g} frames a second.")
    elif stamped and options.fps:
        notes.append("The capture's own timestamps are used, not the frame rate that was given.")
    return fps or USUAL_FPS


def _layout(depth: NDArray[Any]) -> str:
    return f"{depth.shape[1]}x{depth.shape[0]} {depth.dtype.name}"
