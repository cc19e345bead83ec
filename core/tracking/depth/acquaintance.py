"""Identity calibration: estimating the performer's face shape from the first frames that show it."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Floats
from ...captures.capture import Frame
from ...geometry import poses
from .following import Follower, is_same_person, redetect
from .frame_fit import CALIBRATION_PRIOR, TRACKING_PRIOR, Fit, fit_frame, fit_from_pose
from .identity import DisplacementPosterior, adapt_identity
from .options import Terms
from .personal_model import SIZE_SPREAD, PersonalModel, personalise

CALIBRATION_FRAMES = 90
_KEY_INTERVAL = 6  # frames between those that the identity is fitted to
_OUTLIER = 1.8  # A key frame that scores this many times the median is a wrong fit, or mostly hidden.
_KEYS_PER_UPDATE = 5

_KeyFrames = list[tuple[Frame, Fit]]


def calibrate_identity(
    average: PersonalModel, pose: Floats, frames: Sequence[Frame], terms: Terms
) -> tuple[DisplacementPosterior, Frame, Fit]:
    """Follow the face that a scaled pose finds in `frames[0]`, and refit the identity as key frames collect.

    Returns the displacement map of the key frames, the best key frame, and the personalised model's fit to it.
    """
    identity = np.zeros_like(average.identity)
    identity[0] = np.log(poses.scale_of(pose)) / SIZE_SPREAD
    person = personalise(average.samples, identity)
    keys = [(frames[0], fit_from_pose(person, poses.unscaled(pose), frames[0], CALIBRATION_PRIOR, terms))]
    for _ in range(2):
        person, keys = _adapt(person, keys, terms, afresh=True)

    follower: Follower | None = Follower(keys[0][1], CALIBRATION_PRIOR, terms)
    for index, frame in enumerate(frames[1:], 1):
        is_key = index % min(_KEY_INTERVAL, len(frames) // _KEY_INTERVAL + 1) == 0
        fit = follower.advance(person, frame) if follower else None
        if not fit:
            found = redetect(person, frame, CALIBRATION_PRIOR, terms) if is_key else []
            fit = next((each for each in found if is_same_person(each, [key.shape_cost for _, key in keys])), None)
            follower = Follower(fit, CALIBRATION_PRIOR, terms) if fit else None
        if fit and is_key:
            keys.append((frame, fit))
            if len(keys) % _KEYS_PER_UPDATE == 0:
                person, keys = _adapt(person, keys, terms)
    person, keys = _adapt(person, keys, terms)

    posterior = DisplacementPosterior(person)
    for _, fit in keys if terms.identity else ():
        posterior.add(fit)
    frame, fit = min(keys, key=lambda key: key[1].score)
    return (
        posterior,
        frame,
        fit_frame(posterior.applied_to(person), fit.pose, fit.expression, frame, TRACKING_PRIOR, terms),
    )


def _adapt(
    person: PersonalModel, keys: _KeyFrames, terms: Terms, afresh: bool = False
) -> tuple[PersonalModel, _KeyFrames]:
    """One update of the identity, and the key frames fitted again to it."""
    if not terms.identity:
        return person, keys
    median = np.median([fit.score for _, fit in keys])
    keys = [key for key in keys if key[1].score <= _OUTLIER * median]
    person = adapt_identity(person, [fit for _, fit in keys])
    if afresh:
        return person, [
            (frame, fit_from_pose(person, fit.pose, frame, CALIBRATION_PRIOR, terms)) for frame, fit in keys
        ]
    return person, [
        (frame, fit_frame(person, fit.pose, fit.expression, frame, CALIBRATION_PRIOR, terms)) for frame, fit in keys
    ]
