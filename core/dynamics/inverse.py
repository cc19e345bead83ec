"""Inverse dynamics: the activations a that would cause a motion c.

In each mode of the expressions' tissue the motion law is a linear filter,

    c = h a + c0,        h(w) = 1 + amount w^2 / (k - w^2 + i d w)

where c0 is the motion of the flesh, which is simulated from the head and the exact keys. Dividing by h would amplify
noise, so the two priors of Cui et al. hold it back: activations are smooth in time, and sparse.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import fft

from ..arrays import Floats
from .controls import Controls
from .equations import expression_modes, held_keys
from .motion import Modes
from .reduced_model import ReducedModel, Role
from .shots.shot import Shot
from .simulation import flesh_motion

LEAST_FRAMES = 5

_MARGIN = 1.0  # seconds added at each end, in which the filter's ringing dies
_DRIFT = 0.6  # How far an activation usually moves in a second, as a random walk. Noise is weighed against it.
_FAINTEST = 3.0  # An activation of fewer standard deviations of the noise is none.
_NOISIEST = 0.025  # Curves that seem rougher than this are jumping from pose to pose, not jittering.
_LEVELS = (
    5  # A keyed control makes the law vary in time. It is inverted at this many values, and the results are mixed.
)
_ALIASES = range(-2, 3)


@dataclass(frozen=True)
class Priors:
    smooth: bool = True
    sparse: bool = True
    response: float = 0.0
    """Seconds that a muscle takes to respond: the least smoothing, for motion that this very tissue did not make."""


def find_activations(
    model: ReducedModel, motion: Shot, controls: Controls, priors: Priors | None = None, flesh: Floats | None = None
) -> Floats:
    """The source (F, K) that, simulated, gives the sliders of `motion`. Exact keys are their own source.

    An activation is never negative, unless it is of a rig key whose slider goes below 0. `flesh` is the
    `flesh_motion` of the shot, if that is known already.
    """
    priors = priors or Priors()
    result = motion.values[motion.on_frames].astype(float)
    free = model.keys(Role.SIMULATED, Role.MUSCLE, Role.SOFT) & motion.moving & ~held_keys(model, motion.tracked)
    if free.any():
        own = (result - (flesh_motion(model, motion, controls) if flesh is None else flesh))[:, free]
        noise = min(noise_level(own[:, ~model.keys(Role.SOFT)[free]]), _NOISIEST)
        modes, found = expression_modes(model, free, controls), np.zeros_like(own)
        levels = (_levels(motion.control(name, controls)[motion.on_frames]) for name in ("amount", "time_scale"))
        for (amount, share), (scale, other_share) in product(*levels):
            if (weights := share * other_share).any():
                fps = motion.fps / scale
                smoothness = priors.smooth * max(noise**2 * fps / _DRIFT**2, (priors.response * fps) ** 2)
                found += weights[:, None] * _deconvolved(own, modes, amount, fps, smoothness)
        result[:, free] = _shrunk(found, _FAINTEST * noise) if priors.sparse else found
    result[:, model.keys(Role.SOFT)] = 0
    return np.maximum(result, np.where(model.keys(Role.MUSCLE), 0, np.minimum(model.ranges[:, 0], 0)))


def noise_level(values: Floats) -> float:
    """The standard deviation of the jitter in curves (F, K), from their fourth differences where they are not flat."""
    roughness = np.abs(np.diff(values, 4, axis=0))
    moving = roughness[roughness > 1e-9]
    return float(np.median(moving)) / (0.6745 * np.sqrt(70)) if len(moving) else 0.0


def _levels(control: Floats) -> list[tuple[float, Floats]]:
    """A few constant values of a control (F,), each with the weights (F,) that mix them into it."""
    values = np.unique(np.quantile(control, np.linspace(0, 1, _LEVELS), method="nearest"))
    return [(value, np.interp(control, values, values == value)) for value in values]


def _deconvolved(values: Floats, modes: Modes, amount: float, fps: float, smoothness: float) -> Floats:
    """The a (F, K) with the least |h a - values|^2 + smoothness |a[n+1] - a[n]|^2, in the metric of mass."""
    margin = round(_MARGIN * fps)
    count = fft.next_fast_len(len(values) + 2 * margin, real=True)
    padded = np.pad(values, ((margin, count - len(values) - margin), (0, 0)), "reflect", reflect_type="odd")
    trend = np.linspace(padded[0], padded[-1], count)  # The law passes a straight line, and the FFT wants no step.
    cycles = fft.rfftfreq(count)[:, None]
    gains = _transfer(modes, amount, cycles, fps)
    inverse = gains.conj() / (np.abs(gains) ** 2 + smoothness * (2 * np.sin(np.pi * cycles)) ** 2 + 1e-12)
    spectrum = fft.rfft((padded - trend) @ np.linalg.pinv(modes.shapes).T, axis=0)
    return (fft.irfft(spectrum * inverse, count, axis=0) @ modes.shapes.T + trend)[margin : margin + len(values)]


def _transfer(modes: Modes, amount: float, cycles: Floats, fps: float) -> np.ndarray:
    """h (frequencies, R) from frame to frame, for a source that runs in straight lines between frames."""
    gains = np.ones((len(cycles), len(modes.stiffness)), complex)
    for alias in _ALIASES:
        rate = 2 * np.pi * fps * (cycles + alias)
        impedance = modes.stiffness - rate**2 + 1j * modes.damping * rate
        gains += amount * (np.sinc(cycles + alias) * rate) ** 2 / impedance
    unaccounted = 1 - sum(np.sinc(cycles + alias) ** 2 for alias in _ALIASES)
    return gains - amount * unaccounted  # Far above its modes, the tissue does not follow at all.


def _shrunk(values: Floats, threshold: float) -> Floats:
    """Firm shrinkage: 0 up to the threshold, and unchanged from twice that."""
    sizes = np.abs(values)
    return np.sign(values) * np.clip(2 * (sizes - threshold), 0, sizes)
