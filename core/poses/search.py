"""Finding the pose of each channel: a sparse fit of the Jacobian to its target shape, corrected on the real mesh."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Indices, Mask
from ..channels import CHANNELS, INDEX
from ..geometry.surface import lengths
from ..progress import Progress
from .jacobian import Column, ControlRanges, Deform
from .least_squares import bounded_lasso
from .matching import assign, likenesses
from .targets import TargetShapes

_RIDGE = 1e-5  # m^2 of skin whose error costs as much as the same travel of a control
_SPARSITY = 2e-3  # metres. Times the target's norm, it is what a control's travel costs.
_LEAST_TRAVEL = 1e-4  # metres
_LEAST_QUALITY = 0.5
_LIKE_A_JAW = 0.7  # the least cosine between a channel of the jaw and jawOpen
_JAW_SUFFICES = 0.85  # the quality from which the jaw plays a channel alone
_LEAST_SIZE = 0.85  # Least squares shrinks a pose by its cosine. A poor one is enlarged to this share of its target,
_MOST_GAIN = 1.2  # by no more than this.
_LINEAR = 0.15  # A pose that departs from the Jacobian's prediction by less than this share needs no correction.
_CORRECTIONS = 2
_CLOSINGS = 8
_CLOSED, _OVERLAP = 3e-4, 1.5e-3  # metres that a gap may stay open, and that its sides may pass each other
_CLOSING_SPARSITY = 0.25  # Of the usual, since lids and lips need many controls to meet all along.


class FoundPose(NamedTuple):
    offsets: Floats
    """(C,)"""
    quality: float
    """From 0 to 1. For the best size of a pose, it is the cosine between what it does and the target shape."""


def search_poses(
    deform: Deform,
    controls: ControlRanges,
    columns: list[Column],
    targets: TargetShapes,
    channels: Collection[str],
    progress: Progress,
) -> dict[str, FoundPose]:
    """The poses of those of the channels that the columns can make."""
    found = _plain_sliders(columns, targets, len(controls.owners))
    wanted = {*channels, *["jawOpen"] * ("mouthClose" in channels)} - set(found)
    if names := [name for name in CHANNELS if name in wanted]:
        _fit(_Search(deform, controls, columns, targets), targets, names, found, progress)
    return {name: pose for name, pose in found.items() if name in channels}


def _plain_sliders(columns: list[Column], targets: TargetShapes, count: int) -> dict[str, FoundPose]:
    """A slider that is plainly one channel plays it alone, over its full travel, as its rigger meant it to."""
    if not (sliders := [column for column in columns if column.has_end]):
        return {}
    ends = [each.low + each.high for each in sliders]
    scores = likenesses(np.array([each.motion * end for each, end in zip(sliders, ends, strict=True)]), targets)
    return {
        name: FoundPose((np.arange(count) == sliders[at].channel) * ends[at] / len(names), likeness)
        for at, names, likeness in assign(scores, set())
        for name in names
    }


def _fit(
    search: "_Search", targets: TargetShapes, names: list[str], found: dict[str, FoundPose], progress: Progress
) -> None:
    """Add to `found` the poses of those of the named channels that come out well enough."""
    goals = targets.shapes[[INDEX[name] for name in names]]
    allowed = np.array([~search.of_jaw | name.startswith("jaw") for name in names])
    for row, travels, goal in zip(allowed, search.solve(goals, allowed & search.of_jaw), goals, strict=True):
        if targets.quality(search.predict(travels), goal) > _JAW_SUFFICES:
            row[:] = search.of_jaw | search.of_teeth
    chosen = search.select(goals, allowed, _SPARSITY)
    for done, (name, travels) in enumerate(zip(names, search.solve(goals, chosen), strict=True)):
        progress("Finding poses", done, len(names))
        goal = goals[done]
        if targets.quality(search.predict(travels), goal) < _LEAST_QUALITY / 2:
            continue
        if name in targets.lids:
            gaps = targets.lids[name]
            offsets, made = search.close(
                goal, allowed[done], gaps, targets.places[gaps, 1], search.offsets(0 * travels)
            )
        elif name == "mouthClose" and "jawOpen" in found and len(targets.lips):
            offsets, made = search.close(goal, allowed[done], targets.lips, 0, found["jawOpen"].offsets)
        else:
            gain = min(max(_LEAST_SIZE / float(targets.cosines(search.predict(travels), goal)), 1), _MOST_GAIN)
            offsets, made = search.correct(gain * goal, chosen[done], search.limited(gain * travels))
        if (quality := targets.quality(made, goal)) >= _LEAST_QUALITY:
            found[name] = FoundPose(offsets, quality)


class _Search:
    """Its unknowns are travels (M,): the metres that each column moves its control, or the skin if that is more."""

    def __init__(self, deform: Deform, controls: ControlRanges, columns: list[Column], targets: TargetShapes) -> None:
        self._deform, self._count = deform, len(controls.owners)
        self._channels = np.array([column.channel for column in columns])
        motions = np.array([column.motion for column in columns], np.float32)
        own = np.where([column.has_end for column in columns], 0, controls.sizes[self._channels])
        self._sizes = np.maximum(lengths(motions).max(axis=1), own)
        self._low, self._high = np.array([(column.low, column.high) for column in columns]).T * self._sizes
        self._jacobian = (motions / self._sizes[:, None, None].astype(np.float32)).reshape(len(columns), -1)
        self._weights = targets.weights.ravel().astype(np.float32)
        self._hessian = (self._jacobian * self._weights) @ self._jacobian.T + _RIDGE * np.eye(len(columns))

        owners = controls.owners[self._channels]
        likeness = np.abs(targets.cosines(motions, targets.shapes[INDEX["jawOpen"]]))
        self.of_jaw: Mask = (owners == owners[likeness.argmax()]) & (likeness.max() > _LIKE_A_JAW)
        """(M,): the control that opens the mouth. The teeth hang from it, so no other expression may use it."""
        self.of_teeth: Mask = np.abs(motions[:, targets.is_skin]).max(axis=(1, 2)) == 0
        """(M,): those that move no skin. Teeth with a bone of their own have to follow the jaw."""

    def select(self, goals: Floats, allowed: Mask, sparsity: float) -> Mask:
        """(K, M): the few of the allowed columns (K, M) that the lasso takes for goals (K, P, 3)."""
        return np.asarray(np.abs(self.solve(goals, allowed, sparsity)) > _LEAST_TRAVEL)

    def solve(self, goals: Floats, allowed: Mask, sparsity: float = 0) -> Floats:
        """Travels (K, M) of the allowed columns (K, M) that come nearest to goals (K, P, 3)."""
        flat, travels = goals.reshape(len(goals), -1).astype(np.float32), np.zeros(allowed.shape)
        if len(used := np.flatnonzero(allowed.any(axis=0))):
            rhs, costs = (flat * self._weights) @ self._jacobian[used].T, sparsity * np.sqrt(flat**2 @ self._weights)
            low, high = ((bound * allowed)[:, used] for bound in (self._low, self._high))
            travels[:, used] = bounded_lasso(self._hessian[np.ix_(used, used)], rhs, costs[:, None], low, high)
        return travels

    def limited(self, travels: Floats) -> Floats:
        return travels.clip(self._low, self._high)

    def predict(self, travels: Floats) -> Floats:
        """(P, 3): the motion by the Jacobian."""
        used = np.flatnonzero(travels)
        return np.asarray(travels[used] @ self._jacobian[used]).reshape(-1, 3)

    def offsets(self, travels: Floats) -> Floats:
        """(C,): the offsets of the control channels."""
        return np.bincount(self._channels, travels / self._sizes, self._count).astype(float)

    def correct(self, goal: Floats, chosen: Mask, travels: Floats) -> tuple[Floats, Floats]:
        """Offsets (C,) and their real motion (P, 3), after chord steps of Gauss-Newton for as long as those help."""
        made, expected = self._deform(self.offsets(travels)), self.predict(travels)
        for _ in range(_CORRECTIONS):
            if self._norm(made - expected) < _LINEAR * self._norm(goal):
                break
            error = made - self.predict(travels)
            (tried,) = self.solve((goal - error)[None], chosen[None])
            if self._norm((result := self._deform(self.offsets(tried))) - goal) >= self._norm(made - goal):
                break
            travels, made, expected = tried, result, self.predict(tried) + error
        return self.offsets(travels), made

    def close(
        self, goal: Floats, allowed: Mask, gaps: Indices, at_rest: Floats | float, base: Floats
    ) -> tuple[Floats, Floats]:
        """The same for a pose that, added to the offsets `base` (C,), shuts gaps that are `at_rest` high.

        By the method of multipliers, the goal for each gap is lowered by as much as the real mesh leaves it open.
        """
        start, aim, tries = self._deform(base), goal.copy(), []
        heights = at_rest + start[gaps, 1]
        aim[gaps, 1] = -heights
        chosen = self.select(aim[None], allowed[None], _CLOSING_SPARSITY * _SPARSITY)
        lowered, error = np.zeros(len(gaps)), np.zeros_like(goal)
        for _ in range(_CLOSINGS):
            aim[gaps, 1] = -heights - lowered
            (travels,) = self.solve((aim - error)[None], chosen)
            made = self._deform(base + self.offsets(travels)) - start
            left = heights + made[gaps, 1]
            tries.append((miss := max(left.max(), -left.min() - _OVERLAP), self.offsets(travels), made))
            if miss < _CLOSED:
                break
            lowered, error = np.maximum(lowered + left, 0), made - self.predict(travels)
        return min(tries, key=lambda each: each[0])[1:]

    def _norm(self, motion: Floats) -> float:
        return float(np.sqrt(motion.ravel() ** 2 @ self._weights))
