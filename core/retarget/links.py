"""Weighted links from channels to a rig's controls, and the arithmetic along them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..arrays import Floats
from ..channels import CHANNELS, INDEX, opposite
from ..poses.pose import ControlChannel, Pose

LinkKind = Literal["KEY", "PROPERTY", "POSE", "JAW"]
BONE_FIELDS = {"PROPERTY": "bone", "JAW": "target"}
"""For each kind that names a bone, the field of a link that holds the name."""

Factors = dict[str, float]
"""The weight of each channel that goes into one control."""

LARGEST_WEIGHT = 100.0


@dataclass(frozen=True)
class Link:
    """At a channel value of 1, the target gets the weight."""

    channel: str
    target: str
    """The name of a shape key, on whichever meshes have it, of a custom property, a pose or the jaw bone."""
    weight: float = 1.0
    kind: LinkKind = "KEY"
    bone: str = ""
    """The bone that holds the custom property, if a bone does."""
    pose: Pose = Pose()  # noqa: RUF009

    @property
    def ends(self) -> tuple[str, ...]:
        """What the link joins, whatever its weight."""
        return self.channel, self.kind, self.target, self.bone


def pose_link(channel: str, pose: Pose) -> Link:
    """The link that plays a pose, which is named for its channel. Offsets are rounded, to keep presets short."""
    offsets = {control: float(f"{offset:.6g}") for control, offset in pose.offsets}
    return Link(channel, f"{channel} pose", kind="POSE", pose=Pose.of(offsets, pose.quality and round(pose.quality, 3)))


def rename_controls(names: Mapping[str, str], objects: Collection[str], bones: bool, link: Link) -> Link:
    """The link with new names for its pose's bones, or else its shape keys, on these objects."""

    def moved(control: ControlChannel) -> ControlChannel:
        if control.object not in objects:
            return control
        if bones:
            return replace(control, bone=names.get(control.bone, control.bone))
        return replace(control, name=names.get(control.name, control.name)) if control.kind == "key" else control

    return replace(link, pose=Pose.of({moved(at): offset for at, offset in link.pose.offsets}, link.pose.quality))


def scale_locations(factor: float, objects: Collection[str], link: Link) -> Link:
    """The link with its pose's offsets of bones' locations scaled, on these objects."""
    offsets = {
        at: offset * (factor if at.kind == "location" and at.bone and at.object in objects else 1)
        for at, offset in link.pose.offsets
    }
    return replace(link, pose=Pose.of(offsets, link.pose.quality))


def mix(factors: Factors, weights: Floats) -> Floats:
    """(S,): a control's values, from channel weights (S, 52). NaN only where none of its channels is measured.

    An unmeasured channel adds nothing, except on a control that averages two sides: there the other side stands in.
    """
    if len(factors) == 1:
        ((channel, weight),) = factors.items()
        return np.asarray(weight * weights[:, INDEX[channel]], float)
    terms = np.empty((len(factors), len(weights)))
    for term, (channel, weight) in zip(terms, factors.items(), strict=True):
        term[:] = weight * weights[:, INDEX[channel]]
        if (other := opposite(channel)) != channel and factors.get(other) == weight:
            np.copyto(term, weight * weights[:, INDEX[other]], where=np.isnan(term))
    return total(terms)


def total(terms: Floats) -> Floats:
    """(S,): the sum of terms (T, S), which is NaN only where all are."""
    return np.where(np.isnan(terms).all(axis=0), np.nan, np.nansum(terms, axis=0))


def unmix(controls: Iterable[tuple[Factors, Floats]], samples: int) -> Floats:
    """(S, 52): channel weights that give the controls' values (S,). NaN for a channel that is in none.

    A channel is read from the first of its controls that it shares with the fewest others. Channels that pull
    a control the same way get equal weights, and of two that oppose each other, one is 0. Where
    several controls together settle their channels, as a blink and a wink do, those are solved for.
    """
    weights = np.full((samples, len(CHANNELS)), np.nan)
    ordered = sorted(controls, key=lambda control: len(control[0]))
    for factors, values in ordered:
        related = [control for control in ordered if control[0].keys() <= factors.keys()] if len(factors) > 1 else []
        matrix = np.array([[other.get(channel, 0) for channel in factors] for other, _ in related])
        if related and np.linalg.matrix_rank(matrix) == len(factors):
            for channel, solved in zip(factors, np.linalg.pinv(matrix) @ [held for _, held in related], strict=True):
                np.copyto(weights[:, INDEX[channel]], solved, where=np.isnan(weights[:, INDEX[channel]]))
        for channel, weight in factors.items():
            if alike := [other for other in factors.values() if other * weight > 0]:
                reading, column = values / sum(alike), weights[:, INDEX[channel]]
                reading = np.maximum(reading, 0) if len(alike) < len(factors) else reading
                np.copyto(column, reading, where=np.isnan(column))
    return weights


def merge_edits(edited: Sequence[Link], offered: Sequence[Link], automatic: Sequence[Link]) -> list[Link]:
    """A three-way merge: the user's list `edited` began as `offered`, and the rig now gives `automatic`."""
    if edited == offered == automatic:
        return list(edited)
    withdrawn = set(offered) - set(automatic)
    kept = [link for link in edited if link not in withdrawn]
    seen = {link.ends for link in (*kept, *(set(offered) - set(edited)))}
    return kept + [link for link in automatic if link.ends not in seen]
