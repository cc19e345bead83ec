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
