"""From a container's stored frames to a Capture: the one place that settles lens, unit, time and holes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import FaceDynamicsError
from .calibration import Calibration, read_calibration
from .capture import Camera, Capture, Frame, Skipped
from .checks import MissingLibrary, check_frames, reading
from .lens import Lens, fitted, sensor_lens, undistorted
from .options import SENSORS, CaptureOptions, NeedsIntrinsics
from .prefetch import side_by_side
from .recording import Exposure, Recording
from .units import check_unit, unit_note, usual_unit

_USUAL_FPS = 30.0
_MOST_BAD_AT_START = 100  # frames
_UNIT_SAMPLES = 12  # frames
_LONGEST_PAUSE = 600.0  # seconds; a longer one is a clock that was set
_REPEAT_DELAY = 1e-4  # seconds
_FARTHEST = 9.0  # metres
_SATURATED = 65535


def assemble(recording: Recording, options: CaptureOptions) -> Capture:
    name = recording.path.name
    check_frames(name, recording.count or 0)
    exposure, first = _first_readable(recording)
    size = first.shape[1], first.shape[0]
    notes = list(recording.notes)

    stated = _calibration(recording, options, size)
    sensor = options.sensor or recording.sensor
    lens = stated.lens or _preset_lens(name, sensor, notes)
    own_lenses = options.intrinsics is None
    fitted(lens, *size)
    if lens.size not in (None, size) and not exposure.lens:
        notes.append(f"The intrinsics in {lens.source} were fitted to frames of {size[0]}x{size[1]}.")

    counts = first.dtype.kind != "f"
    known_unit = options.depth_unit or (stated.unit if counts else None) or recording.unit
    unit = known_unit or (SENSORS[sensor].unit if sensor and counts else usual_unit(first))
    if not known_unit:
        check_unit(name, unit, chain([first], _samples(recording)))
        notes.append(unit_note(unit))

    fps = options.fps or stated.fps or _USUAL_FPS
    if exposure.time is None and not (options.fps or stated.fps):
        notes.append(f"There are no timestamps, so the rate is taken to be {fps:g} frames a second.")
    elif exposure.time is not None and options.fps:
        notes.append("The capture's own timestamps are used, not the frame rate that was given.")

    def frame(index: int, time: float, exposure: Exposure) -> Frame:
        depth = _decoded(exposure)
        if depth.shape != first.shape or (depth.dtype.kind != "f") != counts:
            raise FaceDynamicsError(f"{exposure.name} is {_layout(depth)}, but the first frame is {_layout(first)}.")
        seen_by = fitted((own_lenses and exposure.lens) or lens, *size)
        return Frame(index, time, undistorted(_plain(depth, unit), seen_by), unit, seen_by.camera)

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
        jobs = (partial(item, index, *timed) for index, timed in enumerate(_timed(recording, fps)))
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
        return replace(own, lens=Lens("the options", Camera(*options.intrinsics), size))
    given = read_calibration(options.intrinsics, size)
    return Calibration(given.lens, given.unit or own.unit, given.fps or own.fps)


def _preset_lens(name: str, sensor: str | None, notes: list[str]) -> Lens:
    if sensor is None:
        raise NeedsIntrinsics(
            f"{name} has no camera intrinsics (fx, fy, cx, cy). Put an Open3D, ROS or OpenCV calibration file beside "
            f"the frames, give one with --intrinsics, or name the camera with --sensor: {', '.join(SENSORS)}."
        )
    notes.append(f"The intrinsics are typical ones for: {SENSORS[sensor].label}.")
    return sensor_lens(sensor)


def _timed(recording: Recording, fps: float) -> Iterator[tuple[float, bool, Exposure]]:
    """Each exposure's time from 0, and whether it repeats the last. Where the clock jumps, time goes on by a frame."""
    origin, last_stamp, time = np.nan, np.nan, -1 / fps
    for index, exposure in enumerate(_exposures(recording)):
        number = index if exposure.number is None else exposure.number
        stamp = number / fps if exposure.time is None else exposure.time
        if not 0 <= stamp - last_stamp <= _LONGEST_PAUSE:
            time += 1 / fps
            origin = stamp - time
        else:
            time = max(stamp - origin, time + _REPEAT_DELAY)
        yield time, stamp == last_stamp, exposure
        last_stamp = stamp


def _plain(depth: NDArray[Any], unit: float) -> NDArray[Any]:
    """As Frame.depth promises. The usual frame, of millimetres in uint16, is not touched."""
    if depth.dtype == np.uint16 and _SATURATED * unit > _FARTHEST:
        return np.require(depth, requirements=["C", "A", "W"])
    with np.errstate(all="ignore"):
        measured = (depth > 0) & (depth < min(float(np.finfo(np.float32).max), _FARTHEST / unit))
        if depth.dtype.kind != "f":
            measured &= depth != _SATURATED
        plain = np.zeros(depth.shape, np.uint16 if depth.dtype.kind != "f" and depth.itemsize == 2 else np.float32)
        np.copyto(plain, depth, casting="unsafe", where=measured)
    return plain


def _layout(depth: NDArray[Any]) -> str:
    return f"{depth.shape[1]}x{depth.shape[0]} {depth.dtype.name}"
