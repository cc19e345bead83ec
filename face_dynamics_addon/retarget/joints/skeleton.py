"""Finding a face's head, neck and eyes, among bones or objects, and the way that it looks."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from bpy.types import Object

from ....core.arrays import Floats, Indices
from ....core.errors import FaceDynamicsError
from ....core.geometry.orientation import Landmarks, Orientation, nearest_rotation, orient
from ....core.skin.roles import Part, part_of, words
from ....core.takes.gaze import FULL_TURN, SIDES, full_turn
from ...properties.pose import pose_settings, require_known_format
from ...properties.takes import take_settings
from ...scene.armature.constraints import aim_of, control_of, hangs_from, is_attached, is_mechanism
from ...scene.armature.joints import Joint, joint_at
from ...scene.bounds import is_on_head
from ...scene.character import armature_of, loose_parts, part_armatures
from ...scene.mesh.reading import summed_weights, vertex_positions
from .face_features import features
from .joint_space import Spaces, joint_spaces

_HEAD = re.compile(r"\bhead\b|^頭$")
_NECK = re.compile(r"\bneck|^首")
_EYE = re.compile(r"\b[lr]?eye(ball)?s?\b|^[左右]?目( [lr])?$")
_BESIDE = re.compile(r"\b(end|top|tip|nub|eff|tweak|master|(eye)?(lid|brow|lash)\w*|blink|upper|lower|corner)\b")
_JAW = re.compile(r"^(?!.*\b(upper|end|tip|nub|l|r|left|right)\b)(.*\b(lower)?jaw(bone|root)?\b|(あご|顎)$)")
_SIDE = re.compile(r"\b(l|r|left|right|\d+)\b|\b[lr](?=eye)|[左右]")

_BINDINGS = frozenset({"SURFACE_DEFORM", "MESH_DEFORM", "HOOK", "LATTICE"})

_MOST_OF_FACE = 0.75  # The head bone, with all below it, carries at least this share of the face's skin weights.
_CROWN = 0.08  # With no eyelid or mouth keys, this share of a mesh's height, at the top, stands for the head.
_SOCKET = 0.2  # An eye's pivot is nearer to a lid than this share of the span of both eyes' lids.
_NECK_WITHIN = 4  # The neck is among this many joints above the head.
_ENOUGH_VERTICES = 200  # Skin weights can only be read one vertex at a time.
_ROUND = 0.8  # A ball's shortest side is at least this share of its longest.


@dataclass(frozen=True, eq=False)
class Skeleton:
    head: Joint | None
    necks: list[Joint]
    """From the base of the neck upwards."""
    eyes: dict[str, Joint]
    """By the side that each is on: Left, Right."""
    orientation: Orientation
    eye_range: float
    """Radians that an eye turns at a weight of 1."""
    loose: list[Joint]
    """The parts of the head that nothing makes follow it, other than those that hang from one another."""

    @property
    def axes(self) -> Floats:
        """(3, 3): its columns are the character's left, up and forward in the world, with every bone at rest."""
        return self.orientation.axes

    @cached_property
    def spaces(self) -> Spaces:
        return joint_spaces(self.axes)

    def controls(self) -> set[Joint]:
        """The joints that head motion and gaze may be keyed on."""
        joints = {control_of(joint) for joint in (self.head, *self.necks, *self.eyes.values()) if joint}
        return joints | set(filter(None, map(aim_of, joints)))


def find_skeleton(face: Object) -> Skeleton:
    """What the face's settings name, and for the rest what its rig suggests."""
    require_known_format(face)
    settings = pose_settings(face)
    matrix = Joint(face).rest_matrix()
    skin = vertex_positions(face) @ matrix[:3, :3].T + matrix[:3, 3]
    if not len(skin) or not np.ptp(skin, axis=0).any():
        raise FaceDynamicsError(f'"{face.name}" has no size. Give it vertices, and a scale above zero.')
    lids, mouth = features(face)
    head = _chosen(face, "head") or _find_head(face, np.concatenate([lids, mouth]), skin)
    if head and is_mechanism(head):
        head = control_of(head)
    necks = [neck] if (neck := _chosen(face, "neck")) else _find_necks(head) if head else []
    pair = _find_eyes(face, head, skin[lids]) if head else []

    spine = [necks[0], head] if necks and head else []
    marks = Landmarks(skin, skin[lids], skin[mouth], _centres(pair), _centres(spine))
    frame = nearest_rotation(matrix[:3, :3])
    up, forward = (None if axis is None else frame @ axis for axis in settings.directions())
    orientation = orient(marks, frame, up, forward)

    loose = _left_behind(face, head, necks) if head else []
    if not pair and len(named_eyes := [part for part in loose if _is_named(part, _EYE)]) == 2:
        pair = named_eyes
    pair.sort(key=lambda eye: -float(eye.centre() @ orientation.axes[:, 0]))
    eyes = dict(zip(SIDES, pair, strict=False))
    named = {side: eye for side in SIDES if (eye := _chosen(face, f"{side.lower()}_eye"))}
    eyes = {side: eye for side, eye in eyes.items() if eye not in named.values()}
    eyes |= {side: _aiming_at(eye) for side, eye in named.items()}
    measurable = {side: eye for side, eye in eyes.items() if eye not in loose}  # A take may have moved the others.
    eye_range = settings.eye_range or _eye_range(measurable, marks.lids, orientation)
    return Skeleton(head, necks, eyes, orientation, eye_range, loose)


def find_jaw(armature: Object) -> Joint | None:
    """The bone that is named as the lower jaw: of several, the one that the others hang from."""
    named = (
        bone for bone in _bones(armature, "jaw|あご|顎") if _JAW.search(_spelling(bone)) and not is_mechanism(bone)
    )
    return min(named, key=lambda bone: len(list(bone.lineage())), default=None)


def _left_behind(face: Object, head: Joint, necks: list[Joint]) -> list[Joint]:
    parts = [Joint(obj) for obj in loose_parts(face) if not (head.bone and _is_bound(obj))]
    for rig, meshes in part_armatures(face).items():
        if all(is_on_head(obj, face, reaching=True) for obj in meshes) and not _follows_another(rig):
            parts.append(Joint(rig))
    movers = {head, control_of(head), *necks, *parts}

    def follows(part: Joint) -> bool:
        above = list(part.lineage())
        tied = any(each.bone or is_attached(each) for each in above)
        return tied or part in head.lineage() or not movers.isdisjoint(above[1:])

    return [part for part in parts if not follows(part)]


def _follows_another(rig: Object) -> bool:
    """Whether a constraint ties one of its bones to another object."""
    constraints = (each for bone in rig.pose.bones for each in bone.constraints)
    targets = (getattr(one, "target", None) for each in constraints for one in getattr(each, "targets", [each]))
    return any(target not in (None, rig) for target in targets)


def _is_bound(obj: Object) -> bool:
    """Whether it may follow the skin as bones deform that."""
    return obj.type == "CURVES" or any(modifier.type in _BINDINGS for modifier in obj.modifiers)


def _eye_range(eyes: dict[str, Joint], lids: Floats, orientation: Orientation) -> float:
    """Radians at a weight of 1, from the places (n, 3) of both eyes' lids, of which the left eye's are measured."""
    if len(eyes) < 2:
        return FULL_TURN
    left, right = ((lids - eyes[side].centre()) @ orientation.axes / orientation.metre for side in SIDES)
    return full_turn(left[left[:, 0] + right[:, 0] > 0])


def _centres(joints: list[Joint]) -> Floats:
    return np.array([joint.centre() for joint in joints]).reshape(-1, 3)


def _chosen(face: Object, role: str) -> Joint | None:
    """The joint that the settings name as head, neck, left_eye or right_eye, if they name one."""
    target = getattr(pose_settings(face), role)
    owner = target.object or (armature_of(face) if target.bone else None)
    joint = joint_at(owner, target.bone)
    if target.bone and not joint:
        raise FaceDynamicsError(
            f'The {role.replace("_", " ")} of "{face.name}" is set to the bone "{target.bone}", which is not there. '
            "Choose another under Head and Eyes, or clear it."
        )
    return joint


def _spelling(joint: Joint) -> str:
    return " ".join(words(joint.name))


def _is_named(joint: Joint, pattern: re.Pattern[str]) -> bool:
    text = _spelling(joint)
    return bool(pattern.search(text)) and (pattern is _NECK or not _BESIDE.search(text))


def _bones(armature: Object, hint: str = "") -> list[Joint]:
    """Its bones; with a hint, those whose names match it, which saves splitting hundreds into words."""
    names = armature.pose.bones.keys() if armature.type == "ARMATURE" else []
    return [Joint(armature, name) for name in names if re.search(hint, name, re.IGNORECASE)]


def _find_head(face: Object, vertices: Indices, skin: Floats) -> Joint | None:
    """The bone named head that moves these vertices of the skin (N, 3), or else whatever does move them."""
    main = _main_bone(face, vertices, skin)
    armature = main.owner if main else face.find_armature()
    if not armature:
        return _holder(face)
    named = [bone for bone in _bones(armature, "head|頭") if _is_named(bone, _HEAD) and not is_mechanism(bone)]
    if above := [bone for bone in (main.lineage() if main else ()) if bone in named]:
        return min(reversed(above), key=lambda bone: len(words(bone.name)))
    if named and (not main or is_mechanism(main)):
        return min(named, key=lambda bone: len(bone.name))
    return main


def _main_bone(face: Object, vertices: Indices, skin: Floats) -> Joint | None:
    """The deepest bone that still moves most of the face, by skin weights or as its parent."""
    if armature := face.find_armature():
        if not len(vertices):
            vertices = np.flatnonzero(skin[:, 2] >= skin[:, 2].max() - _CROWN * np.ptp(skin[:, 2]))
        loads: defaultdict[Joint, float] = defaultdict(float)
        for name, weight in summed_weights(face, vertices[:: 1 + len(vertices) // _ENOUGH_VERTICES]).items():
            if (bone := joint_at(armature, name)) and bone.bone and bone.part.bone.use_deform:
                for above in bone.lineage():
                    loads[above] += weight
        most = [joint for joint, load in loads.items() if joint.bone and load >= _MOST_OF_FACE * max(loads.values())]
        if bones := most or [joint for joint in loads if joint.bone and is_mechanism(joint)]:
            return max(bones, key=lambda bone: len(list(bone.lineage())))
    return next((joint for joint in Joint(face).lineage() if joint.bone), None)


def _holder(face: Object) -> Joint:
    """With no bones: the parent that groups this head with its eyes and teeth, and no body; or else the face.

    An object that a take rotates already stays the head.
    """
    holder, size, middle = face, Joint(face).sides().max(), Joint(face).centre()
    parts, enough = set(loose_parts(face)), False
    while (parent := holder.parent) and (parent.type == "EMPTY" or parent in parts) and not _plays_takes(holder):
        meshes = {obj for obj in parent.children_recursive if obj.type == "MESH"}
        positions = [Joint(parent).pivot(), *(Joint(obj).centre() for obj in meshes)]
        if max(np.linalg.norm(position - middle) for position in positions) > size or _is_named(Joint(parent), _NECK):
            break
        gained = {parent, *meshes} - {face, *holder.children_recursive}
        if enough and not (gained & parts and gained & meshes <= parts):
            break
        holder = parent
        enough = enough or bool(gained & meshes) or _is_named(Joint(parent), _HEAD)
    return Joint(holder)


def _plays_takes(obj: Object) -> bool:
    return any(part.kind == "OBJECT" for part in take_settings(obj).parts)


def _find_necks(head: Joint) -> list[Joint]:
    """From the base upwards: the joints named neck or, above an unnamed head, a parent that has no other child."""
    above = [
        joint for joint in list(head.lineage())[1:] if not is_mechanism(joint) and bool(joint.bone) == bool(head.bone)
    ]
    necks: list[Joint] = []
    for joint in above[:_NECK_WITHIN]:
        if _is_named(joint, _NECK):
            necks.insert(0, joint)
        elif necks:
            break
    if necks or not head.bone or _is_named(head, _HEAD):
        return necks
    return [joint for joint in above[:1] if len(joint.part.children) == 1 and joint.part.parent]


def _find_eyes(face: Object, head: Joint, lids: Floats) -> list[Joint]:
    """Two joints that differ only in their side, or else the only two that sit behind the lids; or none."""
    children = (obj for obj in head.owner.children_recursive if obj.type in {"MESH", "EMPTY"})
    objects = [Joint(obj) for obj in children if obj != face and not obj.find_armature()]
    named = [
        joint for joint in (*_bones(face.find_armature() or head.owner, "eye|目"), *objects) if _is_named(joint, _EYE)
    ]
    aims = {joint: aim for joint in named if (aim := aim_of(joint)) and not is_mechanism(aim)}
    pairs: defaultdict[tuple[bool, int, str], list[Joint]] = defaultdict(list)
    for joint in named:
        if (joint in aims or not is_mechanism(joint)) and joint not in aims.values() and hangs_from(joint, head):
            stem = " ".join(_SIDE.sub("", _spelling(joint)).split())
            pairs[not joint.bone, len(list(joint.lineage())), stem].append(joint)
    if pair := next((pairs[rank] for rank in sorted(pairs) if len(pairs[rank]) == 2), None):
        return pair
    bones = [Joint(head.owner, bone.name) for bone in head.part.children if bone.bone.use_deform] if head.bone else []
    balls = [joint for joint in objects if _is_ball(joint) and hangs_from(joint, head)]
    unnamed = [bone for bone in bones if part_of(bone.name) is Part.UNKNOWN]
    found = ([joint for joint in kind if _is_behind(joint, lids)] for kind in (unnamed, balls))
    return next((pair for pair in found if len(pair) == 2), [])


def _is_ball(joint: Joint) -> bool:
    sides = joint.sides()
    return joint.owner.type == "MESH" and bool(sides.min() > _ROUND * sides.max())


def _is_behind(joint: Joint, lids: Floats) -> bool:
    distances = np.linalg.norm(lids - joint.centre(), axis=1)
    return bool(len(lids) and distances.min() < _SOCKET * np.linalg.norm(np.ptp(lids, axis=0)))


def _aiming_at(joint: Joint) -> Joint:
    """The eye, when the joint chosen for it is the target that it looks at."""
    return next((bone for bone in _bones(joint.owner, "eye|目") if aim_of(control_of(bone)) == joint), joint)
