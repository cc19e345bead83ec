"""The curves that decide where bones and objects are, found through their parents, constraints and drivers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from bpy.types import ID, Armature, FCurve, Key, Object

from ..animation import actions
from ..animation.data_paths import name_in
from ..animation.playback import Playback
from .joints import Joint

_Part = tuple[ID, str]
"""A data-block's bone or key or, with no name, the rest of it."""

_PLAYED = {"CAMERA_SOLVER", "FOLLOW_TRACK", "OBJECT_SOLVER", "TRANSFORM_CACHE"}  # constraints that read a file
_TARGETS = ("target", "subtarget"), ("pole_target", "pole_subtarget"), ("space_object", "space_subtarget")
_FRAME = re.compile(r"\bframe\b")


def deciding_curves(joints: Iterable[Joint], playback: Playback) -> list[FCurve] | None:
    """Curves whose values at a time are all that the joints' poses then depend on.

    None if they may depend on more: on the time itself, the NLA, physics, geometry or Python.
    """
    waiting: list[_Part | None] = [(joint.owner, joint.bone) for joint in joints]
    seen: set[_Part] = set()
    links: dict[ID, defaultdict[str, list[_Part | FCurve | None]]] = {}
    curves = []
    while waiting:
        if (part := waiting.pop()) is None:
            return None
        if part not in seen:
            seen.add(part)
            owner, name = part
            if owner not in links:
                links[owner] = _animation(owner, playback)
            for each in (*links[owner][name], (owner, ""), *_rigging(owner, name)):
                if isinstance(each, FCurve):
                    curves.append(each)
                else:
                    waiting.append(each)
    return curves


def _animation(owner: ID, playback: Playback) -> defaultdict[str, list[_Part | FCurve | None]]:
    """For each part of a data-block: its curves, what its drivers read, and the ends of the IK chains that it is in."""
    stack, found = playback.stack(owner), defaultdict[str, list[_Part | FCurve | None]](list)
    for curve in actions.curves(stack.active):
        found[_part(owner, curve.data_path)].append(None if stack.mixed else curve)
    for path, _ in stack.in_strips:
        found[_part(owner, path)].append(None)
    for curve in actions.drivers(owner):
        found[_part(owner, curve.data_path)] += _read_by(curve.driver)
    for end in owner.pose.bones if isinstance(owner, Object) and owner.pose else ():
        chains: list[Any] = [each for each in end.constraints if each.type in {"IK", "SPLINE_IK"}]
        for chain in chains:
            for bone in end.parent_recursive[: chain.chain_count or None]:
                found[bone.name].append((owner, end.name))
    return found


def _part(owner: ID, path: str) -> str:
    return name_in(f"pose.{path}" if isinstance(owner, Armature) else path)


def _read_by(driver: Any) -> Iterator[_Part | None]:
    if driver.type == "SCRIPTED" and (not driver.is_simple_expression or _FRAME.search(driver.expression)):
        yield None
    for variable in driver.variables:
        for target in variable.targets:
            owner, path = target.id, target.data_path
            if variable.type == "CONTEXT_PROP":
                yield None
            elif owner and variable.type != "SINGLE_PROP":
                yield _target(owner, target.bone_target)
            elif owner:
                plain = isinstance(owner, Object | Armature | Key) and (_part(owner, path) or path.startswith('["'))
                yield (owner, _part(owner, path)) if plain or path.startswith(("location", "rotation_")) else None


def _rigging(owner: ID, name: str) -> Iterator[_Part | None]:
    """What a bone or an object hangs from, is constrained by, or bends towards."""
    if not isinstance(owner, Object) or (name and not (owner.pose and name in owner.pose.bones)):
        return
    joint = Joint(owner, name)
    if joint.parent:
        yield joint.parent.owner, joint.parent.bone
    if owner.pose and owner.data:
        yield owner.data, name
    if name and (bone := joint.part.bone).bbone_segments > 1:
        handles = bone.bbone_custom_handle_start, bone.bbone_custom_handle_end, *bone.children
        yield from ((owner, handle.name) for handle in handles if handle)
    follows_geometry = owner.parent and (owner.parent_type not in {"OBJECT", "BONE"} or owner.parent.type == "CURVE")
    if follows_geometry or owner.rigid_body or (owner.pose and owner.pose.ik_solver != "LEGACY"):
        yield None
    for constraint in joint.part.constraints:
        if constraint.type in _PLAYED:
            yield None
        for holder in (constraint, *getattr(constraint, "targets", ())):
            for obj, inner in _TARGETS:
                if target := getattr(holder, obj, None):
                    yield _target(target, getattr(holder, inner, ""))


def _target(obj: Object, bone: str) -> _Part | None:
    return (obj, bone) if obj.type in {"ARMATURE", "CAMERA", "EMPTY"} else None
