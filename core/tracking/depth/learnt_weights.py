"""The network's estimate of the weights, blended with the fit's. The two err differently, so the blend is better."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from ...arrays import Floats, Indices, Mask
from ...captures.prefetch import in_parallel
from ...channels import OPPOSITES
from ...geometry.surface import smoothstep
from ...takes.rest import calmest
from ..smoothing import steadied_runs, with_dead_zone
from .height_maps import HeightMaps, coverage, in_metres, mean_height
from .network import load_network
from .surface_samples import LIDS, TRACKED_CHANNELS

STEADYING = 2.0
"""Frames over which the jitter of weights is blurred."""

_SHARE, _BESIDE_COLOUR = 0.6, 0.4  # of the network's weights in the blend
_COVERED = (0.85, 0.7)  # shares of the face that are in view: enough, and too little
_FADE = 7  # frames over which the network's share changes
_CALM = 0.25  # the share of the frames that make the reference
_LOWEST = 0.05  # A channel is at rest in at least this share of the frames.
_BATCH = 16  # maps, whose layers fit in the processor's cache


def blended(
    fitted: Floats, effort: Floats, maps: Sequence[HeightMaps], clarity: Floats, coloured: Mask, joined: Mask
) -> Floats:
    """(T, K), from the fit's weights (T, K) and how far they move the face (T,).

    `clarity` (T,) is 1 where the depth is as clean as the network's examples, and falls to 0 behind a hand.
    `joined` (T - 1,) marks consecutive frames.
    """
    trust = clarity * smoothstep(coverage(maps), *_COVERED)
    trust = uniform_filter1d(minimum_filter1d(trust, _FADE), _FADE).round(6)
    if not len(rows := np.flatnonzero(trust > 0)):
        return fitted
    clear = trust[rows] >= trust.max() / 2
    calm = rows[clear][calmest(effort[rows[clear]], _CALM)]
    read = partial(_changes, maps, mean_height(np.array([maps[row] for row in calm])))
    jobs = (partial(read, rows[start : start + _BATCH]) for start in range(0, len(rows), _BATCH))
    changes, unbroken = np.vstack(list(in_parallel(jobs)), dtype=float), joined[rows[:-1]] & (np.diff(rows) == 1)
    learnt = fitted[calm].mean(axis=0) + steadied_runs(changes, unbroken, STEADYING)
    learnt -= np.minimum(np.quantile(learnt[clear], _LOWEST, axis=0), 0)  # The reference held that much.
    shares, weights = np.outer((trust * np.where(coloured, _BESIDE_COLOUR, _SHARE))[rows], ~LIDS), fitted.copy()
    weights[rows] += shares * (with_dead_zone(learnt) - fitted[rows])
    return weights


def _changes(maps: Sequence[HeightMaps], reference: Floats, rows: Indices) -> Floats:
    """(R, K). The mean with the mirror image's treats both sides alike."""
    network, heights = load_network(), in_metres(np.array([maps[row] for row in rows]))
    mirrored = network.changes(heights[..., ::-1], reference[:, ::-1])[:, OPPOSITES]
    return (network.changes(heights, reference) + mirrored)[:, TRACKED_CHANNELS] / 2
