"""Getting to know a person over the first frames that show them, before any of the take is written."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Floats
from ...captures.capture import Frame
from ...geometry import poses
from .following import Follower, find_again, resembles
from .frame_fit import USUAL, WARY, Fit, fit_afresh, fit_frame
from .identity import Relief, adapt_identity
from .options import Terms
from .personal_model import SIZE_SPREAD, PersonalModel, personalise

FRAMES = 90
_KEY_INTERVAL = 6  # frames between those that the identity is fitted to
_OUTLIER = 1.8  # A key frame that scores this many times the usual is a wrong fit, or mostly hidden.
_KEYS_PER_UPDATE = 5

Keys = list[tuple[Frame, Fit]]


def get_acquainted(
    stranger: PersonalModel, pose: Floats, frames: Sequence[Frame], terms: Terms
) -> tuple[Relief, Frame, Fit]:
    """Learn the person whom a scaled pose finds in the first frame: their relief, their best frame and its fit."""
    identity = np.zeros_like(stranger.identity)
    identity[0] = np.log(poses.scale_of(pose)) / SIZE_SPREAD
    person = personalise(stranger.probes, identity)
    keys = [(frames[0], fit_afresh(person, poses.unscaled(pose), frames[0], WARY, terms))]
    for _ in range(2):
        person, keys = _adapt(person, keys, terms, afresh=True)

    follower: Follower | None = Follower(keys[0][1], WARY, terms)
    for index, frame in enumerate(frames[1:], 1):
        is_key = index % min(_KEY_INTERVAL, len(frames) // _KEY_INTERVAL + 1) == 0
        fit = follower.advance(person, frame) if follower else None
        if not fit:
            found = find_again(person, frame, WARY, terms) if is_key else []
            fit = next((each for each in found if resembles(each, [key.misfit for _, key in keys])), None)
            follower = Follower(fit, WARY, terms) if fit else None
        if fit and is_key:
            keys.append((frame, fit))
            if len(keys) % _KEYS_PER_UPDATE == 0:
                person, keys = _adapt(person, keys, terms)
    person, keys = _adapt(person, keys, terms)

    relief = Relief(person)
    for _, fit in keys if terms.identity else ():
        relief.add(fit)
    frame, fit = min(keys, key=lambda key: key[1].score)
    return relief, frame, fit_frame(relief.applied_to(person), fit.pose, fit.weights, frame, USUAL, terms)


def _adapt(person: PersonalModel, keys: Keys, terms: Terms, afresh: bool = False) -> tuple[PersonalModel, Keys]:
    """One update of the identity, and the key frames fitted again to it."""
    if not terms.identity:
        return person, keys
    usual = np.median([fit.score for _, fit in keys])
    keys = [key for key in keys if key[1].score <= _OUTLIER * usual]
    person = adapt_identity(person, [fit for _, fit in keys])
    if afresh:
        return person, [(frame, fit_afresh(person, fit.pose, frame, WARY, terms)) for frame, fit in keys]
    return person, [(frame, fit_frame(person, fit.pose, fit.weights, frame, WARY, terms)) for frame, fit in keys]
