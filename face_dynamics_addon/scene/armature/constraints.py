"""What a rig's constraints and drivers do to a joint: which control moves it, and what would override its keys."""

from typing import Any

from ..animation.actions import drivers
from .joints import Joint, joint_at

_COPIES = frozenset({"COPY_ROTATION", "COPY_TRANSFORMS"})
_AIMS = frozenset({"DAMPED_TRACK", "TRACK_TO", "IK"})
_SETS_ROTATION = _COPIES | _AIMS | {"LOCKED_TRACK", "STRETCH_TO", "SPLINE_IK"}
_SETS_LOCATION = frozenset({"COPY_LOCATION", "COPY_TRANSFORMS", "CLAMP_TO"})
_ATTACHES = frozenset({"CHILD_OF", "ARMATURE", "COPY_TRANSFORMS"})
_MECHANISM = ("DEF-", "ORG-", "MCH-", "VIS_")
_WHOLE = 0.999  # The influence from which a constraint leaves nothing of the joint's own channels.


def is_mechanism(joint: Joint) -> bool:
    """Whether it is a deform or mechanism bone of a generated Rigify rig, and not a control."""
    return joint.bone.startswith(_MECHANISM) and "rig_id" in joint.part.bone.id_data


def control_of(joint: Joint) -> Joint:
    """The joint whose rotation this one plainly copies, through any number of copies; or else itself."""
    seen = [joint]
    while (source := _copied(seen[-1])) and source not in seen:
        seen.append(source)
    return seen[-1]


def hangs_from(joint: Joint, head: Joint) -> bool:
    """Whether the joint hangs from the head, or from something that copies it."""
    control = control_of(head)
    return any(control_of(above) == control for above in list(joint.lineage())[1:])


def is_attached(joint: Joint) -> bool:
    """Whether vertices or a constraint take an object along, in place of a plain parent."""
    working = (each for each in joint.part.constraints if each.enabled and each.influence > 0)
    return joint.owner.parent_type.startswith("VERTEX") or any(each.type in _ATTACHES for each in working)


def aim_of(joint: Joint) -> Joint | None:
    """The target that the joint points at, if that is all that turns it."""
    found = _setting(joint, _SETS_ROTATION)
    if len(found) != 1 or found[0].type not in _AIMS or found[0].influence < _WHOLE:
        return None
    return _target(found[0]) if getattr(found[0], "chain_count", 1) == 1 else None


def inherited_share(joint: Joint) -> float:
    """The share of its parent's rotation that reaches the joint."""
    share = float(not joint.bone or joint.part.bone.use_inherit_rotation)
    for constraint in _setting(joint, _COPIES):
        if constraint.owner_space != "LOCAL":
            share *= 1 - constraint.influence
    return share


def obstacle(joint: Joint, channel: str) -> str | None:
    """Why keys on the joint's location or rotation channel would not play as they are, if they would not."""
    if is_mechanism(joint):
        return f'"{joint.name}" is part of Rigify\'s machinery, not a control'
    path = joint.path(channel)
    if any(curve.data_path == path and not curve.mute for curve in drivers(joint.owner)):
        return f'"{joint.name}" has a driver on its {channel.split("_", maxsplit=1)[0]}'
    if found := _setting(joint, _SETS_LOCATION if channel == "location" else _SETS_ROTATION):
        return f'"{joint.name}" is held by its constraint "{found[0].name}"'
    return None


def limit_of(joint: Joint) -> str | None:
    """The name of a constraint that lets the joint turn, but only so far."""
    limits = _setting(joint, frozenset({"LIMIT_ROTATION"}))
    return next((each.name for each in limits if each.use_limit_x or each.use_limit_y or each.use_limit_z), None)


def _setting(joint: Joint, kinds: frozenset[str]) -> list[Any]:
    """The joint's working constraints of these kinds that replace its own channels, and do not add to them."""
    return [
        each
        for each in joint.part.constraints
        if each.type in kinds
        and each.enabled
        and each.influence > 0
        and getattr(each, "target", True)
        and getattr(each, "mix_mode", "REPLACE") == "REPLACE"
        and not getattr(each, "use_offset", False)
    ]


def _copied(joint: Joint) -> Joint | None:
    found = _setting(joint, _SETS_ROTATION)
    if len(found) != 1 or (copy := found[0]).type not in _COPIES or copy.influence < _WHOLE:
        return None
    whole = all(getattr(copy, f"use_{axis}", True) and not getattr(copy, f"invert_{axis}", False) for axis in "xyz")
    return _target(copy) if whole and copy.owner_space == copy.target_space else None


def _target(constraint: Any) -> Joint | None:
    return joint_at(constraint.target, constraint.subtarget)
