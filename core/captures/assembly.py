"""From a container's stored frames to a Capture: the one place that settles lens, sides, unit, time and holes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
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
from .capture import Capture, ColourFrame, Frame, Skipped
from .checks import check_frames, reading
from .clocks import USUAL_FPS, named_seconds, timed
from .depth_scale import check_unit, plain_depth, unit_note
from .lens import Lens, fitted, flipped, sensor_lens, undistorted
from .options import SENSORS, CaptureOptions, NeedsIntrinsics
from .prefetch import in_parallel
from .stored import StoredCapture, StoredColour, StoredFrame

_MOST_BAD_AT_START = 100  # frames
_UNIT_SAMPLES = 12  # frames


def assemble(container: StoredCapture, options: CaptureOptions) -> Capture:
    name = container.path.name
    check_frames(name, container.count or 0)
    stored, first = _first_readable(container)
    size = first.shape[1], first.shape[0]
    stated, notes = _calibration(container, options, size), list(container.notes)
    lens = _lens(container, options, stated, notes)
    fitted(lens, *size)  # to refuse it now, and not at every frame
    if lens.size not in (None, size) and not stored.camera:
        notes.append(f"The intrinsics in {lens.source} were fitted to frames of {size[0]}x{size[1]}.")
    unit = _unit(container, options, stated, first, notes)
    mirrored = _mirrored(container, options, notes)
    seconds = named_seconds(container.names, options.time_unit, options.fps is not None)
    fps = _rate(options, stated, bool(seconds) or stored.time is not None, notes)
    if seconds:
        container = replace(container, frames=partial(_stamped, container, seconds))

    def frame(index: int, time: float, stored: StoredFrame) -> Frame:
        depth = _decoded(stored)
        if depth.shape != first.shape or (depth.dtype.kind == "f") != (first.dtype.kind == "f"):
            raise FaceDynamicsError(f"{stored.name} is {_layout(depth)}, but the first frame is {_layout(first)}.")
        own = stored.camera if options.intrinsics is None else None
        seen_by = fitted(replace(lens, source=stored.name, camera=own) if own else lens, *size)
        depth, camera = undistorted(plain_depth(depth, unit), seen_by), seen_by.camera
        if mirrored:
            depth, camera = flipped(depth, camera)
        return Frame(index, time, depth, unit, camera)

    def item(index: int, time: float, repeated: bool, stored: StoredFrame) -> Frame | Skipped:
        check_frames(name, index + 1)
        try:
            if repeated:
                raise FaceDynamicsError(f"{stored.name} has the same timestamp as the frame before it.")
            return frame(index, time, stored)
        except MissingLibrary:
            raise
        except FaceDynamicsError as error:
            return Skipped(index, time, str(error))

    def frames() -> Iterator[Frame | Skipped]:
        jobs = (partial(item, index, *moment) for index, moment in enumerate(timed(_stored_frames(container), fps)))
        return in_parallel(jobs) if container.in_files else (job() for job in jobs)

    title = name if container.path.is_dir() else container.path.stem
    colour = partial(_colour_frames, container.colour, mirrored) if container.colour else None
    return Capture(title, container.count, frames, container.audio, tuple(notes), colour)


def _colour_frames(stored: Callable[[], Iterable[StoredColour]], mirrored: bool) -> Iterator[ColourFrame]:
    """Damage to the colour never costs the depth: a bad picture is left out, and a break ends them."""
    last, shape = -1.0, None
    with suppress(FaceDynamicsError), reading("The colour"):
        for picture in stored():
            try:
                with reading("A picture"):
                    pixels = picture.decode()
            except FaceDynamicsError:
                continue
            if picture.place > last and pixels.shape == (shape := shape or pixels.shape):
                last = picture.place
                yield ColourFrame(last, np.ascontiguousarray(pixels[:, ::-1] if mirrored else pixels))


def _stored_frames(container: StoredCapture) -> Iterator[StoredFrame]:
    """A file that breaks off gives the frames before the break, and then one that cannot be decoded."""
    name, count = container.path.name, 0
    try:
        with reading(name):
            for stored in container.frames():
                yield stored
                count += 1
    except FaceDynamicsError as error:
        if not count:
            raise
        broken = FaceDynamicsError(f"Nothing can be read from frame {count} on. {error}")
        yield StoredFrame.unreadable(name, broken, np.nan)


def _stamped(container: StoredCapture, seconds: list[float]) -> Iterator[StoredFrame]:
    """In order of time, which is not that of the names where 9.95 lies between 9.9 and 10.1."""
    for time, stored in sorted(zip(seconds, container.frames(), strict=True), key=lambda pair: pair[0]):
        yield replace(stored, time=time)


def _decoded(stored: StoredFrame) -> NDArray[Any]:
    with reading(stored.name):
        return stored.decode()


def _first_readable(container: StoredCapture) -> tuple[StoredFrame, NDArray[Any]]:
    reason = "It has no frames. Check that depth was recorded."
    for index, stored in enumerate(islice(_stored_frames(container), _MOST_BAD_AT_START)):
        try:
            return stored, _decoded(stored)
        except MissingLibrary:
            raise
        except FaceDynamicsError as error:
            reason = reason if index else str(error)
    raise FaceDynamicsError(f"No depth can be read from {container.path.name}. {reason}")


def _samples(container: StoredCapture) -> Iterator[NDArray[Any]]:
    """Frames from all over the capture: it may begin before the performer walks in."""
    for stored in islice(_stored_frames(container), 1, None, max(1, (container.count or 0) // _UNIT_SAMPLES)):
        try:
            yield _decoded(stored)
        except FaceDynamicsError:
            continue  # It is named when its turn comes.


def _calibration(container: StoredCapture, options: CaptureOptions, size: tuple[int, int]) -> Calibration:
    try:
        with reading(f"The calibration of {container.path.name}"):
            own = container.calibration(size)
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


def _lens(container: StoredCapture, options: CaptureOptions, stated: Calibration, notes: list[str]) -> Lens:
    if stated.lens:
        return stated.lens
    if not (sensor := options.sensor or container.sensor):
        raise NeedsIntrinsics(
            f"{container.path.name} has no camera intrinsics (fx, fy, cx, cy). Put an Open3D, ROS or OpenCV "
            "calibration file beside the frames, give one with --intrinsics, or name the camera with --sensor: "
            f"{', '.join(SENSORS)}."
        )
    notes.append(f"The intrinsics are typical ones for: {SENSORS[sensor].label}.")
    return sensor_lens(sensor)


def _unit(
    container: StoredCapture, options: CaptureOptions, stated: Calibration, first: NDArray[Any], notes: list[str]
) -> float:
    if known := options.depth_unit or container.unit:
        return known
    sensor, counts = options.sensor or container.sensor, first.dtype.kind != "f"
    if counts and stated.unit:  # It is checked too: programs mean different things by a depth scale.
        unit = stated.unit
    else:
        unit = 1.0 if not counts else SENSORS[sensor].unit if sensor else 0.001  # Fractions are metres.
        notes.append(unit_note(unit))
    check_unit(container.path.name, unit, chain([first], _samples(container)))
    return unit


def _mirrored(container: StoredCapture, options: CaptureOptions, notes: list[str]) -> bool:
    if options.mirrored is not None:
        return options.mirrored
    if mirrored := bool(options.sensor and SENSORS[options.sensor].mirrored and container.any_camera):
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
