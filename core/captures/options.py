"""The options that supply what a capture does not state. Imports nothing heavy: dialogs read it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import FaceDynamicsError

IMAGE_SUFFIXES = (".png", ".tif", ".tiff", ".exr", ".npy")
CALIBRATION_SUFFIXES = (".json", ".yaml", ".yml", ".cal")
RECORDING_SUFFIXES = (".r3d", ".bag", ".db3", ".mkv")
SUFFIXES = (*IMAGE_SUFFIXES, *RECORDING_SUFFIXES, ".bin", ".txt", *CALIBRATION_SUFFIXES)
"""Of the files by which a capture can be picked."""
TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "frames": None}
"""What the numbers in the names of frames can count, and the seconds in each."""


class NeedsIntrinsics(FaceDynamicsError):
    """The camera's focal length and centre are missing, or are not those of these frames."""


class NeedsUnit(FaceDynamicsError):
    """The length of one count of depth is missing, and the usual one cannot be right."""


class NeedsTimeUnit(FaceDynamicsError):
    """The names of the frames may be timestamps or frame numbers."""


QUESTIONS = (NeedsIntrinsics, NeedsUnit, NeedsTimeUnit)
"""The errors that an option can cure."""


@dataclass(frozen=True)
class Sensor:
    """Typical figures for a kind of camera. Each single camera differs from them by a percent or two."""

    label: str
    size: tuple[int, int]
    """Width and height."""
    focal: float
    """Pixels, at that size."""
    unit: float = 0.001
    """Metres for each count, in images of whole numbers."""
    mirrored: bool = False
    """Whether its frames show the scene as a mirror does."""


SENSORS = {
    "kinect": Sensor("Kinect for Xbox 360, Xtion", (640, 480), 575.8),
    "kinect-2": Sensor("Kinect v2, for Xbox One", (512, 424), 365.0, mirrored=True),
    "azure-kinect": Sensor("Azure Kinect, narrow view", (640, 576), 504.6),
    "realsense-d435": Sensor("RealSense D435 or D455, 4:3", (640, 480), 387.0),
    "realsense-d435-wide": Sensor("RealSense D435 or D455, 16:9", (1280, 720), 645.0),
    "realsense-l515": Sensor("RealSense L515", (640, 480), 460.0, 0.00025),
    "truedepth": Sensor("iPhone or iPad TrueDepth", (640, 480), 436.8),
    "tum": Sensor("TUM RGB-D", (640, 480), 525.0, 0.0002),
}


@dataclass(frozen=True)
class CaptureOptions:
    """By default, everything comes from the capture."""

    depth_unit: float | None = None
    """Metres for each count. Overrules the capture."""
    fps: float | None = None
    """For a capture with no timestamps."""
    intrinsics: Path | tuple[float, ...] | None = None
    """A calibration file; or fx, fy and, unless they are the middle, cx and cy in pixels. Overrules the capture."""
    sensor: str | None = None
    """A key of SENSORS. Supplies the intrinsics and the unit where nothing else does."""
    time_unit: str | None = None
    """A key of TIME_UNITS. Overrules what the names of the frames suggest."""
    mirrored: bool | None = None
    """Whether the frames are mirror images, to be flipped back. By default, as the sensor gives them."""

    def __post_init__(self) -> None:
        if self.depth_unit is not None and not 1e-7 <= self.depth_unit <= 10:
            raise FaceDynamicsError(
                f"The depth unit cannot be {self.depth_unit:g}. Give metres for each count: 0.001 for millimetres."
            )
        if self.fps is not None and not (math.isfinite(self.fps) and 0.01 <= self.fps <= 1000):
            raise FaceDynamicsError(f"The frame rate cannot be {self.fps:g}. Give one from 0.01 to 1000.")
        if self.sensor is not None and self.sensor not in SENSORS:
            raise FaceDynamicsError(f"There is no sensor called {self.sensor}. Choose from {', '.join(SENSORS)}.")
        if self.time_unit is not None and self.time_unit not in TIME_UNITS:
            raise FaceDynamicsError(
                f"There is no time unit called {self.time_unit}. Choose from {', '.join(TIME_UNITS)}."
            )

    @classmethod
    def from_plain(cls, fields: dict[str, Any]) -> "CaptureOptions":
        """The options whose `asdict` has been through JSON."""
        lens = fields["intrinsics"]
        fields = fields | {"intrinsics": Path(lens) if isinstance(lens, str) else lens and tuple(lens)}
        return cls(**fields)
