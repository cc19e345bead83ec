"""Weights that are measured from the person's own resting face, with eyes and lips that shut."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats
from ...channels import BLINKS, CHANNELS, INDEX
from ...geometry.surface import smoothstep
from ..blinks import blink_peaks, shutting_blinks
from ..smoothing import with_dead_zone
from .correction import Correction, unmixing_terms
from .features import Features

UNSEEN = np.isin(CHANNELS, ["tongueOut", "jawForward"])
"""(52,): the channels that a picture from the front does not show."""

_SMILES = [INDEX["mouthSmileLeft"], INDEX["mouthSmileRight"]]
_JAW, _CLOSE = INDEX["jawOpen"], INDEX["mouthClose"]
_PARTING = [
    index for name, index in INDEX.items() if name.startswith(("mouthLowerDown", "mouthUpperUp", "mouthFunnel"))
]

_REST = 25  # The percentile of a channel that is taken for its rest.
_SHUT_REST = 75  # the same for opening the mouth, while it is shut. Pressed lips and a raised chin read lower.
_UNUSUAL = (3.0, 1.0)  # standard deviations over resting faces: an expression for sure, and the person's build
_CONFIRMED = (0.4, 0.2)  # the same, in the network's own weights
_LEAST_BLINK, _USUAL_BLINK = 0.3, 0.75  # what the correction gives for shut eyes, at least and without a blink to go by
_HALF_BLINK = 0.6  # of the highest; a lower peak is a glance down, or a wink
_SEALED = (0.002, 0.004)  # metres between the lips' landmarks when they touch, and when they are apart


@dataclass(frozen=True, eq=False)
class PersonCalibration:
    """What the correction gives for one person."""

    rest: Floats
    """(52,)"""
    shut: float
    """The blink channels, less their rest, when the eyes are shut."""


def calibrate(correction: Correction, features: Features, raw: Floats, interval: float) -> PersonCalibration:
    """From all the pictures of a person, `interval` seconds apart, and their `raw` weights (T, 52)."""
    rest = np.percentile(raw, _REST, axis=0) - _held(correction, features)
    if (sealed := features.lip_gaps < _SEALED[0]).any():  # The mouth rests shut, however seldom it is.
        opening = [_JAW, *_PARTING]
        rest[opening] = np.percentile(raw[sealed][:, opening], _SHUT_REST, axis=0)
    peaks = blink_peaks(_unmixed(correction, raw - rest)[:, BLINKS].mean(axis=1), interval, _LEAST_BLINK)
    whole = peaks[peaks > _HALF_BLINK * peaks.max(initial=0)]
    return PersonCalibration(rest, min(float(np.median(whole)), 1) if len(whole) else _USUAL_BLINK)


def _held(correction: Correction, features: Features) -> Floats:
    """(52,): the expression that lasts throughout, and is beyond what people's resting faces show.

    Low brows or narrow eyes may be the person's build. They count only in a single picture, if the network agrees.
    """
    absolute = features.shape @ correction.absolute[:-1] + correction.absolute[-1]
    learnt, network = (np.percentile(each, _REST, axis=0) for each in (absolute, features.scores))
    learnt *= smoothstep(learnt / (correction.spread + 1e-6), *_UNUSUAL)
    sure = smoothstep(network, *_CONFIRMED)
    held = learnt * sure * (len(absolute) == 1)
    held[_SMILES] = np.maximum(learnt, network * sure)[_SMILES]
    held[_JAW] = learnt[_JAW] * (features.lip_gaps.min() > _SEALED[1])
    return held


def weights_of(correction: Correction, raw: Floats, lip_gaps: Floats, calibration: PersonCalibration) -> Floats:
    """(T, 52), from 0 to 1."""
    weights = _unmixed(correction, raw - calibration.rest) * ~UNSEEN
    weights[:, BLINKS] = shutting_blinks(weights[:, BLINKS], calibration.shut)
    weights = np.minimum(with_dead_zone(weights), 1)
    sealed = smoothstep(lip_gaps, *_SEALED)
    weights[:, _PARTING] *= 1 - sealed[:, None]
    weights[:, _CLOSE] = np.clip(weights[:, _CLOSE], sealed * weights[:, _JAW], weights[:, _JAW])
    return weights


def _unmixed(correction: Correction, weights: Floats) -> Floats:
    return np.maximum(np.maximum(weights, 0) + unmixing_terms(weights, correction.scales) @ correction.unmixing, 0)
