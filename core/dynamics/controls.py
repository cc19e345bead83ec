"""The animator's controls over a simulation, and their presets. Imports nothing heavy: the sidebar reads it."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Controls:
    amount: float = 1.0
    """Scales the secondary motion, c - a."""
    speed: float = 6.0
    """The frequency at which a typical muscle rings, in hertz."""
    damping: float = 0.25
    """The damping ratio at that frequency."""
    inertia: float = 0.5
    """Scales the head's acceleration. Flesh that overshoots visibly is looser than real flesh, so 1 is too much."""
    gravity: float = 0.3
    """Scales gravity's change from upright, and is below 1 for the same reason."""
    time_scale: float = 1.0
    """Seconds of the flesh's time in a second of the shot: 0.25 is slow motion, four times over."""
    fullness: float = 1.0
    """Scales the depth of the fat in the cheeks, the jowls and under the jaw."""
    slack: float = 1.0
    """Scales how far flesh moves before it stiffens."""
    grip: float = 0.0
    """From 0 to 1: how firmly skin holds on to what touches it."""
    lip_stickiness: float = 0.0
    """From 0 to 1: how long lips cling together as they part."""
    touch_tolerance: float = 0.0003
    """Metres on a real head by which the touch keys may miss the solved skin."""
    contact: bool = True
    limits: bool = True
    loop: bool = False
    """Treat the shot as a cycle even if the source does not go on repeating."""
    rig_keys_only: bool = False

    def has_tissue_of(self, other: "Controls") -> bool:
        """Whether they differ only in what may change during a shot."""
        return all(value == getattr(other, name) or name in KEYABLE for name, value in vars(self).items())


KEYABLE = ("amount", "inertia", "gravity", "time_scale", "grip")
"""The controls that may change during a shot."""


class Preset(NamedTuple):
    name: str
    description: str
    controls: Controls


PRESETS = (
    Preset("Natural", "An adult face", Controls()),
    Preset("Lean", "Hollow cheeks: little flesh to move", Controls(speed=7.0, damping=0.3, fullness=0.6, slack=0.8)),
    Preset("Firm", "Young: quick, with little wobble", Controls(amount=0.8, speed=9.0, damping=0.35, slack=0.8)),
    Preset("Heavy", "Jowls: slow, and late to settle", Controls(speed=4.0, damping=0.3, fullness=1.5, slack=1.1)),
    Preset("Aged", "Slack skin that sags and sways", Controls(speed=4.5, damping=0.4, fullness=1.1, slack=1.3)),
    Preset("Cartoon", "Large overshoots that keep bouncing", Controls(amount=1.5, speed=4.5, damping=0.13, slack=1.3)),
)
