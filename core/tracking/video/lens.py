"""The camera of footage, which a video does not state."""

from collections.abc import Iterable

import numpy as np

from ...geometry.camera import Camera
from .landmarks.networks import Sighting

_USUAL_FOCAL = 0.8  # in lengths of the picture's longer side, as in phones and webcams
_NEAREST = 2.5  # the least usual distance of a face from the camera, in sides of its patch


def likely_camera(width: int, height: int, sightings: Iterable[Sighting]) -> Camera:
    """A face that fills the picture is taken to be cropped, or filmed through a long lens, and not to be very near."""
    side = float(np.median([each.region.side for each in sightings]))
    focal = max(_USUAL_FOCAL * max(width, height), _NEAREST * side)
    return Camera(focal, focal, (width - 1) / 2, (height - 1) / 2)
