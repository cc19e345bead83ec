"""The few places by which the model is laid on a head. Left is the character's own left."""

from typing import NamedTuple


class Landmark(NamedTuple):
    name: str
    hint: str
    """Where to click."""
    twin: int
    """Its mirror image's place in `LANDMARKS`."""
    on_model: tuple[float, float]
    """Metres: x and y on the model's average face."""


LANDMARKS = (
    Landmark("Nose Tip", "the tip of the nose", 0, (0, 0)),
    Landmark("Chin", "the front of the chin", 1, (0, -0.068)),
    Landmark("Outer Eye L", "the outer corner of the character's left eye", 5, (0.0455, 0.038)),
    Landmark("Inner Eye L", "the inner corner of the character's left eye", 6, (0.017, 0.0355)),
    Landmark("Mouth L", "the character's left corner of the mouth", 7, (0.0245, -0.034)),
    Landmark("Outer Eye R", "the outer corner of the character's right eye", 2, (-0.0455, 0.038)),
    Landmark("Inner Eye R", "the inner corner of the character's right eye", 3, (-0.017, 0.0355)),
    Landmark("Mouth R", "the character's right corner of the mouth", 4, (-0.0245, -0.034)),
)

NOSE, CHIN = 0, 1
EYES = ([3, 2], [6, 5])
"""The inner and the outer corner of the left eye, and of the right."""
MOUTH = [4, 7]
