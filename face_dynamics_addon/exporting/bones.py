"""Which bones of an armature go in a file."""

from collections.abc import Sequence

from bpy.types import Object

from ...core.clips.bone_tree import ROOT, ancestors


def bone_parents(armature: Object) -> dict[str, str]:
    """Each bone's parent in the rig."""
    return {bone.name: bone.parent.name if bone.parent else ROOT for bone in armature.pose.bones}


def parent_bone(obj: Object) -> str:
    """The bone that an object hangs from, if any."""
    hangs = obj.parent_type == "BONE" and obj.parent and obj.parent.pose and obj.parent_bone in obj.parent.pose.bones
    return obj.parent_bone if hangs else ROOT


def wanted_bones(armature: Object, objects: Sequence[Object]) -> list[str]:
    """Of a rig with controls, the bones that deform or carry one of the objects.

    Any other armature is a skeleton already, and keeps the root and the sockets that an engine may look for.
    """
    bones = armature.pose.bones
    has_controls = any(bone.constraints or bone.custom_shape for bone in bones)
    carrying = {parent_bone(obj) for obj in objects if obj.parent == armature}
    return [bone.name for bone in bones if bone.bone.use_deform or bone.name in carrying or not has_controls]


def bones_to_sample(armature: Object, objects: Sequence[Object]) -> list[str]:
    """The wanted bones, and those above them."""
    parents, wanted = bone_parents(armature), wanted_bones(armature, objects)
    return list(dict.fromkeys([*wanted, *(above for bone in wanted for above in ancestors(parents, bone))]))
