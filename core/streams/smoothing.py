"""The One Euro filter (Casiez, Roussel and Vogel 2012): a low-pass filter whose cutoff rises with speed."""

import numpy as np

from ..arrays import Floats
from ..channels import BLINKS
from .sample import WIDTH, no_values

_SPEED_LAG = 1 / (2 * np.pi)  # seconds; the time constant of the paper's cutoff of 1 Hz on the derivative
_BETA = 4.0  # Hz of cutoff for each weight or radian a second


class OneEuroFilter:
    """Blinks are left sharp, and nothing is smoothed across a lost face."""

    def __init__(self) -> None:
        self._values, self._speeds = no_values(), np.zeros(WIDTH)

    def advance(self, values: Floats, interval: float, lag: float) -> Floats:
        """Smooth values (58,) that came `interval` seconds after the last. `lag` is the time constant at rest."""
        if lag > 0 and interval > 0:
            change = values - self._values
            change[np.isnan(change)] = 0
            self._speeds += (change / interval - self._speeds) * interval / (interval + _SPEED_LAG)
            lags = 1 / (1 / lag + 2 * np.pi * _BETA * np.abs(self._speeds))
            lags[BLINKS] = 0
            values = values - change * lags / (interval + lags)
        self._values = values
        return values
