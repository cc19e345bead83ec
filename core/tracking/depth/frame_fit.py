"""Fitting a known person to one frame: pose and expression together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Floats, Mask
from ...captures.capture import Frame
from ...channels import CHANNELS
from ...geometry import poses
from . import visibility
from .alignment import align
from .least_squares import bounded_minimum, weigh
from .options import Terms
from .personal_model import PersonalModel, Surface
from .surface_samples import TRACKED_CHANNELS
from .visibility import Sight

JAW = [CHANNELS[channel] for channel in TRACKED_CHANNELS].index("jawOpen")
COARSE = 350
"""The probes that are enough to find a pose."""

_SUBTLE = ("mouthClose", "mouthDimple", "mouthPress", "mouthShrug", "nose", "cheekSquint", "browOuter")
_FOLLOWED = np.flatnonzero([not CHANNELS[channel].startswith(_SUBTLE) for channel in TRACKED_CHANNELS])
"""The channels that move the skin far enough to matter from frame to frame. The others wait for the refinement."""

_SETTLED = 0.004  # metres; after a step that moves no probe further along its normal, another would change little
_BARE = 0.012  # metres; what stands further off the skin is not part of the face
_AGILITY = 0.06  # How far a weight may move from one frame to the next.
_FLOW = 0.3  # The share of the last frame's misfit that this one is expected to have too.
_JAW_GUESSES = (0.0, 0.45, 0.9)  # A wide-open mouth is a local minimum for a fit that starts closed.
_APPROACH = (0.008, 0.005, 0.003, 0.002)  # metres of blur


@dataclass(frozen=True)
class FramePrior:
    """The cost of an expression w is sparsity * w + stiffness * w^2 / 2, for each channel."""

    sparsity: float
    stiffness: float


USUAL = FramePrior(2.5, 7)
WARY = FramePrior(40, 150)
"""For a face that is not yet known, whose own shape must not pass for an expression."""


@dataclass(frozen=True, eq=False)
class Fit:
    person: PersonalModel
    pose: Floats
    """(3, 4)"""
    weights: Floats
    """(K,)"""
    surface: Surface
    sight: Sight
    """With the heights that are left."""

    @cached_property
    def score(self) -> float:
        return float(self.sight.mean_cost(self.costs, self.surface.on_face))

    @cached_property
    def misfit(self) -> float:
        """The mean cost where the face is not hidden by something else: how unlike the person the face is."""
        near = self.sight.confidence * self.surface.on_face * (np.abs(self.sight.heights) < _BARE)
        return float(self.costs @ near / max(near.sum(), 1e-9))

    @cached_property
    def labels(self) -> Mask:
        """(3, P): the probes that are on the surface, behind it and in front of it."""
        return np.array(self.sight.labels(self.surface.variances))

    @cached_property
    def costs(self) -> Floats:
        return self.sight.costs(self.surface.variances)

    @cached_property
    def shares(self) -> tuple[float, ...]:
        """The shares of the face that are on the surface, behind it and in front of it."""
        return tuple(self.sight.share(self.labels, self.surface.on_face).tolist())


def fit_frame(
    person: PersonalModel,
    pose: Floats,
    weights: Floats,
    frame: Frame,
    prior: FramePrior,
    terms: Terms,
    earlier: Fit | None = None,
    steps: int = 4,
) -> Fit:
    """Gauss-Newton steps from a pose that is already near, until they no longer matter.

    Depth flow: what the `earlier` frame's fit left unexplained is a fact about the person, and is expected again.
    """
    expected: Floats | float = 0.0
    if earlier and terms.flow:
        expected = np.float32(_FLOW) * earlier.sight.heights * earlier.labels[0]
    shapes = person.shapes[_FOLLOWED, :3]
    slack = np.float32(_AGILITY**2) * person.mobility  # At first, skin that can move is not taken for an occluder.
    for _ in range(steps):
        surface = person.surface(weights)
        sight = visibility.look(surface.points, surface.normals, pose, frame)
        misfit = sight.heights - expected
        trust = sight.confidence * terms.weigh(misfit, surface.variances + slack)
        slack = slack / 4
        slopes = slopes_at(surface, shapes)
        weighted = slopes * trust
        evidence = weigh(weighted @ slopes.T, weighted @ misfit)

        before = weights[_FOLLOWED]
        pull = evidence.pull + evidence.curvature @ before - prior.sparsity
        after = bounded_minimum(evidence.curvature + prior.stiffness * np.eye(len(before)), pull, before)
        change = np.concatenate([evidence.pose_step(after - before), after - before])
        pose, weights = poses.moved(pose, change[:6]), np.zeros(len(weights))
        weights[_FOLLOWED] = after
        rise = change.astype(np.float32) @ slopes
        if (np.abs(rise) * sight.facing).max() < _SETTLED:
            break
    return Fit(person, pose, weights, surface, Sight(sight.heights - rise, sight.facing, sight.measured))


def slopes_at(surface: Surface, shapes: Floats) -> Floats:
    """(6 + K, P): how far the surface moves along its normals with each part of a pose step, and each shape."""
    of_pose = poses.slopes(surface.points, surface.normals)[:6]
    return np.vstack([of_pose, np.einsum("kip,ip->kp", shapes, surface.normals)])


def fit_afresh(person: PersonalModel, pose: Floats, frame: Frame, prior: FramePrior, terms: Terms) -> Fit:
    """The best fit from a rough pose with nothing known of the expression."""
    fits = []
    for opening in _JAW_GUESSES:
        weights = opening * (np.arange(len(TRACKED_CHANNELS)) == JAW)
        near = align(person.surface(weights).coarse(COARSE), pose[None], frame, _APPROACH)[0][0]
        fits.append(fit_frame(person, near, weights, frame, prior, terms, steps=6))
    variances = np.mean([fit.surface.variances for fit in fits], axis=0)  # An expression must not excuse itself.
    return min(fits, key=lambda fit: float(fit.sight.score(variances, person.probes.on_face)))
