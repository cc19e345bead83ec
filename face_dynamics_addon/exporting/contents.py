"""What a file is to hold: a tree of nodes, morph targets, and their values in each clip."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from bpy.types import ArmatureModifier, Object

from ...core.arrays import Floats
from ...core.clips.bone_tree import ROOT, engine_skeleton, relative
from ...core.clips.morph_targets import MorphTarget, morph_targets
from ...core.phrases import numbered
from ..scene.character import armature_of
from .bones import bone_parents, parent_bone, wanted_bones
from .sampling import SampledClip


class Node(NamedTuple):
    """An object, or one of its bones."""

    obj: Object
    bone: str = ROOT


class Span(NamedTuple):
    """One clip: its times in scene frames, and its rows in the model's arrays."""

    name: str
    frames: Floats
    rows: slice


@dataclass(frozen=True, eq=False)
class ExportContents:
    """Its arrays hold all the clips, end to end."""

    clips: list[Span]
    parents: dict[Node, Node | None]
    transforms: dict[Node, Floats]
    """Matrices (F, 4, 4) in the parent's space, which for a bone starts at its head."""
    targets: dict[Object, list[MorphTarget]]

    @property
    def objects(self) -> list[Object]:
        return [node.obj for node in self.parents if not node.bone]


def build_contents(recordings: Sequence[SampledClip], clamp_safe: bool) -> ExportContents:
    """Join recordings of the same objects."""
    objects = list(recordings[0].places)
    places = {obj: np.concatenate([each.places[obj] for each in recordings]) for obj in objects}
    poses = {
        obj: {bone: np.concatenate([each.poses[obj][bone] for each in recordings]) for bone in bones}
        for obj, bones in recordings[0].poses.items()
    }
    parents, transforms = {Node(obj): _parent(obj, objects) for obj in objects}, {}
    for node, parent in parents.items():
        local = relative(places[parent.obj], places[node.obj]) if parent else places[node.obj]
        transforms[node] = relative(poses[parent.obj][parent.bone], local) if parent and parent.bone else local
    for obj, pose in poses.items():
        for bone, above in engine_skeleton(bone_parents(obj), wanted_bones(obj, objects), pose).items():
            parents[Node(obj, bone)] = Node(obj, above)
            transforms[Node(obj, bone)] = relative(pose[above], pose[bone]).astype(np.float32) if above else pose[bone]

    targets = {}
    for obj in objects:
        played = [(each.weights.get(obj, {}), np.zeros(len(each.frames), np.float32)) for each in recordings]
        keys = dict.fromkeys(key for weights, _ in played for key in weights)
        joined = [(key, np.concatenate([weights.get(key, absent) for weights, absent in played])) for key in keys]
        targets[obj] = morph_targets(joined, clamp_safe)
    return ExportContents(list(_spans(recordings)), parents, transforms, targets)


def skin_of(obj: Object) -> Object | None:
    """The armature whose bones deform a mesh through its vertex groups."""
    modifiers = (each for each in obj.modifiers if isinstance(each, ArmatureModifier) and obj.type == "MESH")
    for armature in (each.object for each in modifiers if each.object and (each.show_viewport or each.show_render)):
        if any(bone.bone.use_deform and bone.name in obj.vertex_groups for bone in armature.pose.bones):
            return armature
    return None


def moves_off_its_armature(model: ExportContents, obj: Object) -> bool:
    """Whether the object is a skinned mesh whose own transform changes, which no file can hold."""
    matrices = model.transforms[Node(obj)]
    return bool(skin_of(obj)) and not np.allclose(matrices, matrices[0], atol=1e-3)


def _parent(obj: Object, objects: Sequence[Object]) -> Node | None:
    """Files ignore a skinned mesh's own transform, so its armature takes it and its children.

    An armature under another becomes a root, since importers would merge the two skeletons.
    """
    if obj.type == "ARMATURE" and obj.parent and armature_of(obj.parent):
        return None
    armature = skin_of(obj) or (obj.parent and skin_of(obj.parent))
    if armature and armature in objects:
        return Node(armature) if armature != obj else None
    return Node(obj.parent, parent_bone(obj)) if obj.parent else None


def _spans(recordings: Sequence[SampledClip]) -> Iterator[Span]:
    names, row = set(), 0
    for each in recordings:
        names.add(name := next(name for name in numbered(each.name, " ") if name not in names))
        yield Span(name, each.frames, slice(row, row := row + len(each.frames)))
