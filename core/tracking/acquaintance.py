"""Getting to know a person over the first frames that show them, before any of the take is written."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from ..captures.capture import Frame
from . import poses
from .fitting import USUAL, WARY, Fit, fit_afresh, fit_frame
from .following import Follower, find_again, is_near
from .identity import Relief, adapt_identity
from .options import Terms
from .person import SIZE_SPREAD, Person, make_person

FRAMES = 90
_KEY_INTERVAL = 6  # frames between those that the identity is fitted to
_KEYS_PER_UPDATE = 5

Keys = list[tuple[Frame, Fit]]


def get_acquainted(stranger: Person, pose: Floats, frames: Sequence[Frame], terms: Terms) -> tuple[Person, Relief, Fit]:
    """The person whom a scaled pose finds in the first of the frames, what is known of their relief, and that fit."""
    size = float(poses.scale_of(pose))
    identity = np.zeros_like(stranger.identity)
    identity[0] = np.log(size) / SIZE_SPREAD
    person = make_person(stranger.probes, identity)
    keys = [(frames[0], fit_afresh(person, pose / [size, size, size, 1], frames[0], WARY, terms))]
    for _ in range(2):
        person, keys = _adapt(person, keys, terms, afresh=True)

    follower: Follower | None = Follower(keys[0][1], WARY, terms)
    for index, frame in enumerate(frames[1:], 1):
        is_key = index % min(_KEY_INTERVAL, len(frames) // _KEY_INTERVAL + 1) == 0
        fit = follower.advance(person, frame) if follower else None
        if not fit:
            fit = next(iter(find_again(person, frame, WARY, terms)), None) if is_key else None
            fit = fit if fit and is_near(fit, keys[-1][1]) else None
            follower = Follower(fit, WARY, terms) if fit else None
        if fit and is_key:
            keys.append((frame, fit))
            if len(keys) % _KEYS_PER_UPDATE == 0:
                person, keys = _adapt(person, keys, terms)
    person, keys = _adapt(person, keys, terms)

    relief = Relief(person)
    for _, fit in keys if terms.identity else ():
        relief.add(fit)
    known = relief.applied_to(person)
    return known, relief, fit_afresh(known, keys[0][1].pose, frames[0], USUAL, terms)


def _adapt(person: Person, keys: Keys, terms: Terms, afresh: bool = False) -> tuple[Person, Keys]:
    """One update of the identity, and the key frames fitted again to it."""
    if not terms.identity:
        return person, keys
    person = adapt_identity(person, [fit for _, fit in keys])
    if afresh:
        return person, [(frame, fit_afresh(person, fit.pose, frame, WARY, terms)) for frame, fit in keys]
    return person, [(frame, fit_frame(person, fit.pose, fit.weights, frame, WARY, terms)) for frame, fit in keys]
