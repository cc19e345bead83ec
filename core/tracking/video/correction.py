"""The learnt part of the video tracker: from the networks' output to weights. tools/build_video_correction.py makes it.

A face is described by F features: the principal components of its aligned landmarks, and the network's own weights.
"""

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np

from ...arrays import Floats
from ...geometry.camera import Camera
from .alignment import Aligned, align

SHIPPED_CORRECTION = Path(__file__).parents[3] / "samples" / "video_correction.npz"


@dataclass(frozen=True, eq=False)
class Correction:
    anchors: Floats
    """(478, 3): the vertex of the average face that carries each landmark."""
    template: Floats
    """(478, 3): where the network puts the landmarks on that face."""
    rigidity: Floats
    """(478,): their weights in the alignment."""
    components: Floats
    """(478 * 3, C): from a shape, less the template, to its principal components."""
    absolute: Floats
    """(F + 1, 52): weights from features and a constant, for a person whose resting face is not known."""
    spread: Floats
    """(52,): the standard deviation of those weights over people at rest."""
    relative: Floats
    """(F, 52): weights from features, less those of the person's resting face."""

    def aligned(self, landmarks: Floats, camera: Camera) -> Aligned:
        return align(landmarks, camera, self.template, self.rigidity)

    def features(self, aligned: Aligned, scores: Floats) -> Floats:
        """(T, F), given the network's weights (T, 52)."""
        components = (aligned.shapes - self.template).reshape(len(scores), -1) @ self.components
        x, y = aligned.views[:, :2].T
        return np.column_stack([components, scores, x, y, x * x, x * y, y * y])


@cache
def load_correction() -> Correction:
    with np.load(SHIPPED_CORRECTION, allow_pickle=False) as stored:
        return Correction(**{field.name: stored[field.name].astype(float) for field in fields(Correction)})
