"""Blender's force fields, computed from their settings. All lengths are the world's.

Wind, Force and Vortex are what a particle at rest feels. Noise and Turbulence have the size and the spread of
Blender's, but are sums of sines, which are smooth in time and the same at any frame rate.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Floats, Indices
from ...geometry.surface import lengths, unit

KINDS = ("WIND", "FORCE", "TURBULENCE", "VORTEX")
SETTINGS = (
    *("strength", "noise", "size", "apply_to_location", "use_gravity_falloff", "use_global_coords"),
    *("falloff_power", "use_min_distance", "distance_min", "use_max_distance", "distance_max"),
    *("radial_falloff", "use_radial_min", "radial_min", "use_radial_max", "radial_max"),
)
"""The numbers and switches of a field that may change during a shot, by Blender's names."""

_SINES = 12
_GUST_RATES = (0.5, 5.0)  # hertz
_NOISE_MEAN, _NOISE_SPREAD = 0.17, 0.37  # of what Blender adds to the strength, for a Noise Amount of 1
_EDDY_SIZES = (1.6, 0.3)  # wavelengths, over the field's Size
_EDDY_SPREAD = 0.16  # the standard deviation of each axis of a Turbulence of strength 1


@dataclass(frozen=True, eq=False)
class Field:
    """A force field over the T samples of a shot. The texts are the values of Blender's settings."""

    kind: str
    shape: str
    falloff_type: str
    z_direction: str
    seed: int
    origins: Floats
    """(T, 3)"""
    axes: Floats
    """(T, 3): its Z axis, of unit length."""
    settings: Mapping[str, Floats]
    """(T,) for each of `SETTINGS`."""

    def force(self, samples: Indices, seconds: Floats, points: Floats) -> Floats:
        """(S, P, 3): the force at points (S, P, 3) at some samples (S,). `seconds` (S,) time the noise."""
        now = {name: values[samples, None] for name, values in self.settings.items()}
        axis, arms = self.axes[samples, None], points - self.origins[samples, None]
        heights = (arms * axis).sum(axis=2)
        along = heights[..., None] * axis
        if self.shape == "LINE" or (self.shape, self.kind) == ("PLANE", "VORTEX"):
            away = arms - along
        else:
            away = along if self.shape == "PLANE" else arms
        distances = lengths(away)

        phases = self._sines[1] + seconds[:, None, None] * self._sines[0]
        gusts = _NOISE_MEAN + _NOISE_SPREAD * np.sqrt(2 / _SINES) * np.sin(phases).sum(axis=2)
        strength = (now["strength"] + now["noise"] * gusts) * self._falloff(now, arms, heights, distances)
        strength = strength[..., None]
        if self.kind == "WIND":
            force = strength * axis
        elif self.kind == "FORCE":
            force = (
                strength
                * unit(away)
                / np.maximum(distances, 1e-6)[..., None] ** (2 * now["use_gravity_falloff"][..., None])
            )
        elif self.kind == "TURBULENCE":
            places = np.where(now["use_global_coords"][..., None], points, arms)
            places = places / np.where(now["size"], now["size"], 1)[..., None]
            force = strength * (np.sin(places @ self._sines[2].T - phases) @ self._sines[3])
        elif self.shape == "POINT":
            force = strength * unit(np.cross(axis, away)) * distances[..., None]
        else:
            swirl = strength * np.cross(axis, arms)
            force = swirl + strength * np.cross(axis, swirl)
        return np.asarray(force * now["apply_to_location"][..., None])

    def _falloff(self, now: Mapping[str, Floats], arms: Floats, heights: Floats, distances: Floats) -> Floats:
        """(S, P): the share of the strength that reaches each point."""
        limits = (now[name] for name in ("use_min_distance", "distance_min", "use_max_distance", "distance_max"))
        share = _decay(distances if self.falloff_type == "SPHERE" else np.abs(heights), now["falloff_power"], *limits)
        if self.falloff_type != "SPHERE":
            aside = np.sqrt(np.maximum(lengths(arms) ** 2 - heights**2, 0))
            radial = aside if self.falloff_type == "TUBE" else np.degrees(np.arctan2(aside, heights))
            limits = (now[name] for name in ("use_radial_min", "radial_min", "use_radial_max", "radial_max"))
            share *= _decay(radial, now["radial_falloff"], *limits)
        return np.asarray(share * (heights * {"POSITIVE": 1, "NEGATIVE": -1, "BOTH": 0}[self.z_direction] >= 0))

    @cached_property
    def _sines(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Each sine's angular frequency (W,), phase (W,), wave vector (W, 3) and amplitude (W, 3)."""
        random = np.random.RandomState(self.seed)  # Its stream is the same in every version of NumPy.
        rates = 2 * np.pi * np.geomspace(*_GUST_RATES, _SINES) * random.uniform(0.9, 1.1, _SINES)
        wavelengths = np.geomspace(*_EDDY_SIZES, _SINES)[:, None]
        ways, pushes = unit(random.normal(size=(2, _SINES, 3)))
        amplitudes = pushes * wavelengths * _EDDY_SPREAD * np.sqrt(6 / (wavelengths**2).sum())
        return rates, random.uniform(0, 2 * np.pi, _SINES), 2 * np.pi * ways / wavelengths, amplitudes


def _decay(distances: Floats, power: Floats, has_min: Floats, least: Floats, has_max: Floats, most: Floats) -> Floats:
    """(1 + d - least)^-power: 1 within the least distance, and 0 beyond the most."""
    share = (1 + np.maximum(distances - has_min * least, 0)) ** -power
    return np.where((has_max > 0) & (distances > most), 0, share)
