"""How a take is read, and cleaned up on its way to a rig. Imports nothing heavy: the import dialog reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..errors import FaceDynamicsError

REGIONS = ("BROWS", "EYES", "CHEEKS", "MOUTH", "HEAD")
ANGLE_UNITS = ("degrees", "radians")
LARGEST_SCALE = 65_535


@dataclass(frozen=True)
class TakeUnits:
    """The units of a table that does not give its own. None leaves a unit to the file."""

    angle_unit: str | None = None
    """One of ANGLE_UNITS, for the head's angles."""
    weight_scale: float | None = None
    """The number that stands for a weight of 1: 100 for percentages, 5 for FACS intensities."""

    def __post_init__(self) -> None:
        if self.angle_unit not in (None, *ANGLE_UNITS):
            raise FaceDynamicsError(f'"{self.angle_unit}" is not an angle unit. Give {" or ".join(ANGLE_UNITS)}.')
        if self.weight_scale is not None and not 1 <= self.weight_scale <= LARGEST_SCALE:
            raise FaceDynamicsError(f"{self.weight_scale:g} is not a weight scale. Give one from 1 to {LARGEST_SCALE}.")


@dataclass(frozen=True)
class Cleanup:
    """By default, every recorded value arrives as it is."""

    start: float = 0.0
    """Seconds into the take at which to begin."""
    end: float = 0.0
    """Seconds into the take at which to stop; 0 is its end."""
    longest_gap: float = 0.25
    """Seconds of lost tracking that are bridged."""
    smoothing: float = 0.0
    """The standard deviation of the blur in time, in seconds."""
    mirror: bool = False
    regions: frozenset[str] = frozenset(REGIONS)
    gains: Mapping[str, float] = field(default_factory=dict)
    """By region; 1 where none is given."""


SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl")
"""For file browsers only: a format is recognised by its content."""

WRITTEN = ("face_dynamics", "live_link_face")

FLIPS = {
    "mouth": "Swap mouthLeft and mouthRight",
    "jaw": "Swap jawLeft and jawRight",
    "yaw": "Reverse the head's turning left and right",
    "pitch": "Reverse the head's nodding",
    "roll": "Reverse the head's tilting to the side",
}
"""Switches for the directions that trackers leave undocumented."""


class NeedsOption(FaceDynamicsError):
    """The file does not say something that reading it needs, and the option that says it was not given."""

    option: str
    """Its name in Python, in the operator and in a job file."""
    example: str

    @property
    def question(self) -> str:
        """The message, without the command line's advice."""
        return str(self.args[0])

    def __str__(self) -> str:
        return f"{self.question} For example: --{self.option.replace('_', '-')} {self.example}"


class NeedsRate(NeedsOption):
    option, example = "fps", "30"


class NeedsAngleUnit(NeedsOption):
    option, example = "angle_unit", "degrees"


class NeedsWeightScale(NeedsOption):
    option, example = "weight_scale", "5"
