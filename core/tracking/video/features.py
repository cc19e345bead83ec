"""What the correction reads of each picture of one person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...arrays import Floats
from ...captures.prefetch import in_parallel
from ...footage.footage import Pixels
from ...geometry.camera import Camera
from .alignment import align
from .correction import Correction
from .flow import flow, shading
from .landmarks.networks import Sighting
from .mouth import between_lips, lip_gaps

_BATCH = 32  # pictures that are worked on at once
_MEAN_OF = 64  # pictures
_STILL = 0.05  # radians; the flow that goes with less turning than this is not taken for parallax


@dataclass(frozen=True, eq=False)
class Features:
    """Of T pictures."""

    shape: Floats
    """(T, F): the aligned landmarks' principal components, the network's weights, powers of the view, and
    what shows `between_lips`."""
    flow: Floats
    """(T, G): `flow`, then `shading`."""
    scores: Floats
    """(T, 52): the network's weights alone."""
    lip_gaps: Floats
    """(T,): metres between the lips."""
    poses: Floats
    """(T, 3, 4), roughly."""
    views: Floats
    """(T, 2): x and y of the camera's direction, in the head's space."""

    def parallax(self) -> tuple[Floats, Floats]:
        """The mean view (2,), and the flow (2, G) that goes with the head's turns from it, as of glasses or shadows."""
        views = self.views - (mean := self.views.mean(axis=0))
        return mean, np.linalg.solve(
            views.T @ views + len(views) * _STILL**2 * np.eye(2, dtype=np.float32), views.T @ self.flow
        )

    def all(self, parallax: tuple[Floats, Floats] | None = None) -> Floats:
        """(T, F + G), without the parallax, which is by default that of these pictures."""
        mean, slopes = parallax or self.parallax()
        return np.hstack([self.shape, self.flow - (self.views - mean) @ slopes], dtype=np.float32)


def joined(parts: Iterable[Features]) -> Features:
    return Features(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def batches(count: int) -> list[slice]:
    return [slice(start, start + _BATCH) for start in range(0, count, _BATCH)]


def _patches(sightings: Sequence[Sighting]) -> tuple[Pixels, Floats]:
    """The patches, and the landmarks (T, 478, 2) from 0 to 1 across them."""
    places = [each.region.from_picture(each.landmarks[:, :2]) for each in sightings]
    return np.array([each.patch for each in sightings]), np.array(places, np.float32)


def textures_of(correction: Correction, sightings: Sequence[Sighting]) -> Floats:
    return correction.unwrapper.textures(*_patches(sightings))


def describe(correction: Correction, sightings: Sequence[Sighting], camera: Camera) -> Features:
    """All the sightings of one person."""
    mean = textures_of(correction, sightings[:: 1 + len(sightings) // _MEAN_OF]).mean(axis=0)
    jobs = (partial(describe_beside, mean, correction, sightings[rows], camera) for rows in batches(len(sightings)))
    return joined(in_parallel(jobs))


def describe_beside(mean: Floats, correction: Correction, sightings: Sequence[Sighting], camera: Camera) -> Features:
    """Some sightings of a person, given their mean texture."""
    landmarks, scores = np.array([each.landmarks for each in sightings]), [each.scores for each in sightings]
    shapes, poses, views = align(landmarks, camera, correction.template, correction.rigidity)
    components = (shapes - correction.template).reshape(len(shapes), -1) @ correction.components
    x, y = views[:, :2].T
    gaps, patches = lip_gaps(shapes), _patches(sightings)
    shape = np.column_stack([components, scores, x, y, x * x, x * y, y * y, between_lips(*patches, gaps)])
    textures = correction.unwrapper.textures(*patches)
    return Features(
        shape,
        np.hstack([flow(textures, mean), shading(textures, mean)]),
        np.array(scores),
        gaps,
        poses,
        views[:, :2].astype(np.float32),
    )
