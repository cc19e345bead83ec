"""Taking a tracker's tremble out of its samples as they come. A phone does this itself, before it sends them."""

from collections import deque

import numpy as np

from ..arrays import Floats
from ..channels import BLINKS
from .sample import WEIGHTS, WIDTH, no_values

# Seconds: the time constants of the tracking, of its bias, of the speed's decay, and of the low-pass after it.
_TRACKING, _BIAS, _COASTING, _LOW_PASS = 0.1, 0.07, 0.2, 0.04
_PLAIN = 4.0  # A departure of this many times the noise is movement, and halves the smoothing.
_REMEMBERED = 90  # samples that give the head's noise
_BEND_TO_NOISE = 1.65  # the median second difference of white noise, over its standard deviation
_HEAD_NOISE = (1e-4, 0.005)  # the least and the most, in radians or metres
_WEIGHT_NOISE = 0.008  # It is not measured: a weight that rests at 0 shows none, and long speech would pass for more.


class Steadier:
    """An alpha-beta filter, which does not lag a steady movement, and then a low-pass. Both let go of a quick one.

    Blinks are left sharp, and nothing is carried across a lost face.
    """

    def __init__(self) -> None:
        self._heads: deque[Floats] = deque(maxlen=_REMEMBERED)
        self._time, self._place, self._shown = -np.inf, no_values(), no_values()
        self._speed, self._bias = np.zeros((2, WIDTH))

    def advance(self, values: Floats, time: float) -> Floats:
        """For the next values (58,), at a time in seconds. While a face shows, the same ones are measured."""
        interval, self._time = time - self._time, time
        if np.isnan(values).all() or not interval > 0:
            self._heads.clear()
            return values
        self._heads.append(np.nan_to_num(values[WEIGHTS.stop :]))
        if len(self._heads) < 3:
            self._place, self._shown, (self._speed, self._bias) = values, values, np.zeros((2, WIDTH))
            return values
        of_head = np.clip(np.median(np.abs(np.diff(self._heads, 2, axis=0)), axis=0) / _BEND_TO_NOISE, *_HEAD_NOISE)
        noise = np.r_[np.full(WEIGHTS.stop, _WEIGHT_NOISE), of_head]

        def kept(departure: Floats, seconds: float) -> Floats:
            """The share of the past that stays."""
            shares = np.exp(-interval / seconds) / (1 + (departure / (_PLAIN * noise)) ** 2)
            shares[BLINKS] = 0
            return shares

        speed = self._speed * np.exp(-interval / _COASTING)
        surprise = values - self._place - speed * interval
        self._bias = self._bias + (surprise - self._bias) * interval / (interval + _BIAS)
        past = kept(np.hypot(self._bias, surprise / 2), _TRACKING)  # These gains damp it critically.
        self._place, self._speed = values - past**2 * surprise, speed + (1 - past) ** 2 * surprise / interval
        self._shown = self._place + kept(self._shown - self._place, _LOW_PASS) * (self._shown - self._place)
        return np.r_[self._shown[WEIGHTS].clip(0, 1), self._shown[WEIGHTS.stop :]]
