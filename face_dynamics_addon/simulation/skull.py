"""The skull: the bones that carry it, and an object that follows it on a stage."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

import bpy
from bpy.types import Object, Scene

from ..face.face import Face
from ..scene.animation import actions
from ..scene.animation.stepping import depend_on, key_properties, stage_for
from ..scene.character import existing_keys
from ..scene.mesh.reading import deforming_bones, summed_weights


def skull_bones(face: Face) -> dict[str, float]:
    """The deforming bones that the top of the head is weighted to, with the share of each."""
    bones, weights = deforming_bones(face.obj), summed_weights(face.obj, face.anatomy.crown)
    totals = {name: total for name, total in weights.items() if name in bones}
    return {name: total / sum(totals.values()) for name, total in totals.items()}


@contextmanager
def probing(
    scene: Scene, face: Object, skull: Mapping[str, float], keyed: Sequence[Object]
) -> Iterator[tuple[Scene, Object, Object]]:
    """The stage, an empty that moves as the skull does, and an object that moves as the face does."""
    with stage_for(scene, [face, *keyed]) as (stage, probe), _without_keys(face) as place:
        follow_skull(probe, face, place, skull)
        depend_on(probe, key_properties(map(existing_keys, keyed)))
        yield stage, probe, place


def follow_skull(probe: Object, face: Object, place: Object, skull: Mapping[str, float]) -> None:
    """Constrain an object to move as the face's `skull_bones` do, where `place` moves as the face's object does."""
    cast(Any, probe.constraints.new("COPY_TRANSFORMS")).target = place
    if skull:
        skinning, bones = cast(bpy.types.ArmatureConstraint, probe.constraints.new("ARMATURE")), deforming_bones(face)
        for bone, weight in skull.items():
            target = skinning.targets.new()
            target.target, target.subtarget, target.weight = bones[bone].owner, bone, weight


@contextmanager
def _without_keys(face: Object) -> Iterator[Object]:
    """An object that moves as the face does. To follow the face itself, Blender would evaluate all its sliders.

    It is the face itself if a driver may read the mesh, or if a copy would outdate the rigid bodies' cache.
    """
    if actions.drivers(face) or face.rigid_body or face.rigid_body_constraint:
        yield face
        return
    twin, nothing = cast(Object, face.copy()), bpy.data.meshes.new("Face Dynamics")
    try:
        for _ in face.material_slots:  # A slot that is dropped would leave its material a user too many.
            nothing.materials.append(None)
        twin.data = nothing
        yield twin
    finally:
        bpy.data.batch_remove([twin, nothing])
