"""How a take is cleaned up on its way to a rig. Imports nothing heavy: the import dialog reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

REGIONS = ("BROWS", "EYES", "CHEEKS", "MOUTH", "HEAD")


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
