"""The eyelids and mouth of a face, which tell which way it looks, and the skin weights of its bones."""

import numpy as np
from bpy.types import Object

from ....core.arrays import Floats, Indices
from ....core.geometry.orientation import moved
from ....core.skin.roles import Part
from ...scene.armature.joints import Joint
from ...scene.character import key_names, key_parts, mesh_of
from ...scene.mesh.shape_keys import read_offsets

_ENOUGH_KEYS = 4  # Keys of one part that are read; more would take longer and tell the same.
_LOCAL_KEYS = ("blink", "close", "smile", "pucker")  # Keys that move their own part and little else.
_ENOUGH_TO_FIND = 2000  # vertices, among which some are a bone's


def features(face: Object) -> tuple[Indices, Indices]:
    """The vertices of the eyelids and of the mouth, as far as the names of the keys tell."""
    names = sorted(key_names(face), key=lambda name: not any(word in name.lower() for word in _LOCAL_KEYS))
    regions = {part: np.zeros(len(mesh_of(face).vertices), bool) for part in (Part.EYELID, Part.MOUTH)}
    wanted = dict.fromkeys(regions, _ENOUGH_KEYS)
    parts = key_parts(face)
    for name in names:
        if wanted.get(part := parts[name]) and (region := moved(read_offsets(face, name))).any():
            regions[part] |= region
            wanted[part] -= 1
        if not any(wanted.values()):
            break
    return np.flatnonzero(regions[Part.EYELID]), np.flatnonzero(regions[Part.MOUTH])


def bone_weights(obj: Object, bone: Joint) -> tuple[Indices, Floats]:
    """Of a sample of the vertices, those (n,) weighted mostly to a bone and those below it, and that share (n,)."""
    bones = bone.owner.pose.bones
    below = {bone.bone, *(each.name for each in bone.part.children_recursive)}
    deforming = [group for group in obj.vertex_groups if group.name in bones and bones[group.name].bone.use_deform]
    ours, vertices = {group.index: group.name in below for group in deforming}, mesh_of(obj).vertices
    sample = np.arange(0, len(vertices) if any(ours.values()) else 0, 1 + len(vertices) // _ENOUGH_TO_FIND)
    weights = np.zeros((len(sample), 2))
    for row, vertex in zip(weights, sample.tolist(), strict=True):
        for member in (member for member in vertices[vertex].groups if member.group in ours):
            row[int(ours[member.group])] += member.weight
    mostly = weights[:, 1] > weights[:, 0]
    return sample[mostly], weights[mostly, 1] / weights[mostly].sum(axis=1)
