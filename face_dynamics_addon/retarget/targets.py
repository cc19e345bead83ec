"""The kinds of link target: one class for each, and one row in `KINDS`.

A kind's name is stored in files, so `core.retarget.links.LinkKind` and the menu in `properties/mapping.py` list it too.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats
from ...core.channel_names import channel_of
from ...core.geometry.rotations import from_yaw_and_pitch, rotate, yaw_and_pitch
from ...core.poses.pose import Pose
from ...core.retarget.links import Factors, Link, LinkKind, mix
from ...core.retarget.matching import match_meshes, match_names
from ...core.retarget.pairs import complete_pairs, place_winks
from ...core.retarget.schemes.character_creator import JAW_BONE, JAW_OPENING
from ...core.retarget.sides import correct_sides
from ...core.takes.gaze import AHEAD
from ..face.muscle_records import muscle_names
from ..scene.animation.tracks import Base, Track
from ..scene.armature.joints import Joint
from ..scene.sliders import Slider
from .control_channels import sliders_of
from .joints.joint_space import read_rotations, rotate_joint, rotation_obstacle
from .joints.skeleton import find_jaw
from .rig import FaceRig
from .unknown_keys import needs_shapes

OPENING, SWING = np.radians(22), np.radians(6)  # of a jaw bone, at a weight of 1

_SIDEWAYS = {"jawLeft": 1, "jawRight": -1}
_ONLY_LIPS = 0.25  # A key that moves the jaw's skin by less than this share of the bone's turn leaves it to the bone.
_ONLY_LIPS_EXPECTED = 0.5  # The same, on a rig whose keys are known to do so.


@dataclass(frozen=True)
class LinkTarget(ABC):
    """What a link names on one rig. It has `sliders`, or a `pose`, or `joints` and its own `tracks` and `read`."""

    rig: FaceRig
    name: str
    bone: str = ""
    pose: Pose = Pose()  # noqa: RUF009

    @staticmethod
    @abstractmethod
    def names(rig: FaceRig, bone: str) -> list[str]:
        """What a link of this kind could name, for the search menu."""

    @staticmethod
    @abstractmethod
    def suggest(rig: FaceRig, working: list[Link]) -> list[Link]:
        """The automatic links of this kind, given those of the kinds above it in `KINDS` that move something."""

    def sliders(self) -> list[Slider]:
        """What takes the links' weighted sum as its value. A driven one is played through what its driver reads."""
        return []

    def joints(self) -> list[Joint]:
        """The bones or objects that it poses by itself."""
        return []

    def exists(self) -> bool:
        return bool(self.sliders() or self.joints())

    def works(self) -> bool:
        """Whether it moves anything."""
        return self.exists()

    def obstacle(self) -> str | None:
        """For the user: why its joints cannot be keyed."""
        return None

    def tracks(self, factors: Factors, weights: Floats, frames: Floats, base: Base) -> list[Track]:
        """Tracks that add channel weights (S, 52) to its joints' animation `base`."""
        return []

    def read(self, factors: Factors, frames: Floats, evaluate: Base, base: Base) -> list[tuple[Factors, Floats]]:
        """The inverse of `tracks`, for `unmix`: values (S,) that `evaluate` adds to `base`, with their factors."""
        return []


class ShapeKeyTarget(LinkTarget):
    """A shape key or painted muscle, on every mesh that has it."""

    @staticmethod
    def names(rig: FaceRig, bone: str) -> list[str]:
        return sorted({name for names in rig.keys.values() for name in names})

    @staticmethod
    def suggest(rig: FaceRig, working: list[Link]) -> list[Link]:
        muscles = {name: channel for name in muscle_names(rig.face) if (channel := channel_of(name))}
        meshes = [[name for name in names if name not in muscles] for names in rig.keys.values()]
        links = match_meshes(meshes, lambda name: ShapeKeyTarget(rig, name).works())
        if needs_shapes(rig, links):
            from .posing.keys import link_by_shape  # It loads the face model and SciPy.

            links = link_by_shape(rig, links) or links
        links = correct_sides(links, {link.target: moved for link in links if (moved := rig.movement(link.target))})
        links = complete_pairs(place_winks(links, [name for names in meshes for name in names], rig.movement))
        return links + [Link(channel, name) for name, channel in muscles.items()]

    def sliders(self) -> list[Slider]:
        return self.rig.key_sliders(self.name)

    def exists(self) -> bool:
        return any(self.name in names for names in self.rig.keys.values())

    def works(self) -> bool:
        return bool(self.rig.movement(self.name)) or self.rig.is_read(self.sliders())


class PropertyTarget(LinkTarget):
    """A custom property of the face, its armature or a bone."""

    @staticmethod
    def names(rig: FaceRig, bone: str) -> list[str]:
        return list(rig.properties(bone))

    @staticmethod
    def suggest(rig: FaceRig, working: list[Link]) -> list[Link]:
        """For each channel that is left, the properties of one holder. Those that a driver reads come first."""
        links: list[Link] = []
        holders = ["", *(bone.name for bone in rig.armature.pose.bones if bone.keys())] if rig.armature else [""]
        properties = {bone: rig.properties(bone) for bone in holders}
        for only_read in (True, False):
            for bone, sliders in properties.items():
                found = match_names([name for name, each in sliders.items() if not only_read or rig.is_read([each])])
                taken = {link.channel for link in (*working, *links)}
                links += [replace(each, kind="PROPERTY", bone=bone) for each in found if each.channel not in taken]
        return links

    def sliders(self) -> list[Slider]:
        return list(self.rig.properties(self.bone, self.name).values())

    def works(self) -> bool:
        return self.rig.is_read(self.sliders())


class PoseTarget(LinkTarget):
    """Offsets of any number of controls. Poses share controls, so `PosedControls` plays them all together."""

    @staticmethod
    def names(rig: FaceRig, bone: str) -> list[str]:
        return []

    @staticmethod
    def suggest(rig: FaceRig, working: list[Link]) -> list[Link]:
        """For each channel that names have left, the pose or key that measuring found."""
        taken = {link.channel for link in working}
        return [link for link in rig.measured if link.channel not in taken and target_of(rig, link).exists()]

    def exists(self) -> bool:
        return any(sliders_of(self.rig, control) for control, _ in self.pose.offsets)


class JawTarget(LinkTarget):
    """A bone that swings sideways for jawLeft and jawRight, and opens for any other channel."""

    @staticmethod
    def names(rig: FaceRig, bone: str) -> list[str]:
        return rig.armature.pose.bones.keys() if rig.armature else []

    @staticmethod
    def suggest(rig: FaceRig, working: list[Link]) -> list[Link]:
        """Links to the jaw bone, unless other links open the jaw already."""
        if not (jaw := rig.armature and find_jaw(rig.armature)):
            return []
        is_known = jaw.bone.endswith(JAW_BONE)

        def needs_bone(channel: str, angle: float) -> bool:
            if not (links := [link for link in working if link.channel == channel]):
                return True
            sliders = [slider for link in links for slider in rig.key_sliders(link.target)]
            if any(link.kind != "KEY" for link in links) or rig.drives(sliders, jaw):
                return False
            return rig.apparent_angle(jaw, links) < angle * (_ONLY_LIPS_EXPECTED if is_known else _ONLY_LIPS)

        weight = round(JAW_OPENING / float(np.degrees(OPENING)), 1) if is_known else 1
        if not needs_bone("jawOpen", weight * OPENING):
            return []
        sideways = (Link(channel, jaw.bone, kind="JAW") for channel in _SIDEWAYS if needs_bone(channel, SWING))
        return [Link("jawOpen", jaw.bone, weight, "JAW"), *sideways]

    def joints(self) -> list[Joint]:
        return [joint] if (joint := self.rig.bone(self.name)) else []

    def obstacle(self) -> str | None:
        return (cause := rotation_obstacle(*self.joints())) and f"The jaw does not turn: {cause}."

    def tracks(self, factors: Factors, weights: Floats, frames: Floats, base: Base) -> list[Track]:
        angles = np.array([mix(part, weights) for part in _jaw_factors(factors)])
        opening, swing = np.where(np.isnan(angles).all(axis=0), np.nan, np.nan_to_num(angles))
        return rotate_joint(
            self.joints()[0], self.rig.skeleton.spaces, frames, from_yaw_and_pitch(swing, -opening), base
        )

    def read(self, factors: Factors, frames: Floats, evaluate: Base, base: Base) -> list[tuple[Factors, Floats]]:
        rotations = read_rotations(self.joints()[0], self.rig.skeleton.spaces, frames, evaluate, base)
        left, up = yaw_and_pitch(rotate(rotations, AHEAD))
        return list(zip(_jaw_factors(factors), (-up, left), strict=True))


KINDS: dict[LinkKind, type[LinkTarget]] = {
    "KEY": ShapeKeyTarget,
    "PROPERTY": PropertyTarget,
    "POSE": PoseTarget,
    "JAW": JawTarget,
}
"""In the order in which automatic mapping offers them a channel."""


def target_of(rig: FaceRig, link: Link) -> LinkTarget:
    return KINDS[link.kind](rig, link.target, link.bone, link.pose)


def _jaw_factors(factors: Factors) -> tuple[Factors, Factors]:
    """Radians of opening, and of swing to the left, for each channel."""
    opening = {channel: OPENING * weight for channel, weight in factors.items() if channel not in _SIDEWAYS}
    return opening, {name: side * SWING * factors[name] for name, side in _SIDEWAYS.items() if name in factors}
