"""Which bones of a skeleton are its hands."""

import re
from collections.abc import Collection
from typing import Any, cast

from bpy.types import Bone, Object

from ....core.skin.roles import words

_HAND = re.compile(r"\b[lr]?(hand|wrist|palm|finger|thumb)s?\b|手首|指")
_FEWEST_FINGERS = 3


def is_in_hand(rig: Object, name: str) -> bool:
    """Whether the bone, or one that it hangs from, is named as part of a hand."""
    bone = cast(Any, rig.data).bones.get(name)
    return bool(bone) and any(_HAND.search(" ".join(words(each.name))) for each in (bone, *bone.parent_recursive))


def hand_bones(rig: Object, skull: Collection[str]) -> list[str]:
    """The deforming bones of the hands: by name or, failing that, where several fingers branch off.

    No bone that carries one of the `skull`'s bones or hangs from one is among them.
    """
    bones: list[Bone] = list(cast(Any, rig.data).bones)
    heads = [bone for bone in bones if bone.name in skull]
    spine = {each for bone in heads for each in (bone, *bone.parent_recursive, *bone.children_recursive)}
    limbs = [bone for bone in bones if bone not in spine]
    found = [bone for bone in limbs if is_in_hand(rig, bone.name)]
    found = found or [each for bone in limbs if _has_fingers(bone) for each in (bone, *bone.children_recursive)]
    return [bone.name for bone in found if bone.use_deform]


def _has_fingers(bone: Bone) -> bool:
    """Whether enough chains of two or more bones start at it, and none of them branches."""
    fingers = sum(bool(child.children) for child in bone.children)
    return fingers >= _FEWEST_FINGERS and all(len(each.children) <= 1 for each in bone.children_recursive)
