"""Painting softness, and its colours.

Both go by the square root of softness. Skin over bone lies between 0.01 and 0.1, which an even scale would not tell
apart, and which one even stroke would overshoot.
"""

import numpy as np

from ..arrays import Floats
from ..geometry.surface import vertex_normals
from ..skin.skin import Skin
from .brush import Dab, coverage, erase, smooth
from .strokes import Canvas

_RATES = {"LOOSEN": 0.35, "FIRM": -0.35}  # of the root of softness, for one pass of the brush's middle
_FAINTEST = 1e-3  # An erased offset below this is none, so that the skin is automatic again.
_RAMP = np.array([[0.2, 0.1, 0.45], [0.15, 0.4, 0.75], [0.1, 0.68, 0.62], [0.55, 0.83, 0.25], [1.0, 0.9, 0.15]])  # sRGB
_OPACITY = 0.9
_SHADE = 0.5  # the share of a colour that is lost where the skin is seen edge on


class SoftnessCanvas(Canvas):
    """The `base` softness (n,), and the `offsets` (n,) that are painted on it."""

    def __init__(self, skin: Skin, base: Floats, offsets: Floats, points: Floats, jacobians: Floats) -> None:
        super().__init__(skin, points, jacobians)
        self.base, self.offsets = base, offsets

    @property
    def softness(self) -> Floats:
        return np.clip(self.base + self.offsets, 0, 1)

    def lay(self, mode: str, dabs: list[Dab]) -> None:
        for dab in dabs:
            if mode == "ERASE":
                faded = erase(self.skin, self.offsets[:, None], dab)[:, 0]
                self.offsets = np.where((faded != self.offsets) & (np.abs(faded) < _FAINTEST), 0, faded)
            elif mode == "SMOOTH":
                self._set_roots(smooth(self.skin, np.sqrt(self.softness)[:, None], dab)[:, 0])
            else:
                self._set_roots(np.sqrt(self.softness) + _RATES[mode] * dab.amount * coverage(self.skin, dab))

    def fill(self, dab: Dab, softness: float) -> None:
        """Blend towards one softness, which the middle of a dab of amount 1 reaches."""
        roots = np.sqrt(self.softness)
        self._set_roots(roots + dab.amount * coverage(self.skin, dab) * (np.sqrt(softness) - roots))

    def _set_roots(self, roots: Floats) -> None:
        """A node whose softness does not change keeps its offset exactly."""
        roots = np.clip(roots, 0, 1)
        self.offsets = np.where(roots == np.sqrt(self.softness), self.offsets, roots**2 - self.base)


def scale_colours(softness: Floats) -> Floats:
    """RGBA (n, 4) for softness (n,): from violet on bone to yellow in the loosest flesh, and ever lighter."""
    stops = np.linspace(0, 1, len(_RAMP))
    parts = [np.interp(np.sqrt(softness), stops, part) for part in _RAMP.T]
    return np.column_stack([*parts, np.full(len(softness), _OPACITY)])


def map_colours(skin: Skin, softness: Floats, points: Floats, view: Floats) -> Floats:
    """The same for nodes at `points` (n, 3), lit along a unit view direction (3,) so that the face keeps its form."""
    colours = scale_colours(softness)
    colours[:, :3] *= 1 - _SHADE * (1 - np.abs(vertex_normals(points, skin.triangles) @ view))[:, None]
    return colours
