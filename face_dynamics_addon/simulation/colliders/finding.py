"""Which objects may touch a face: those with a Collision modifier, other than its own character's, and its hands."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from bpy.types import Collection, LayerCollection, Object, Scene

from ....core.skin.roles import names_a_part
from ...properties.tissue import tissue_settings
from ...scene.animation.playback import animated_channels
from ...scene.armature.hands import is_in_hand
from ...scene.bounds import is_on_head
from ...scene.character import armature_of


class Instance(NamedTuple):
    """A mesh object in one place."""

    obj: Object
    instancers: tuple[Object, ...] = ()
    """The objects that instance its collection, from the outermost."""

    @property
    def objects(self) -> tuple[Object, ...]:
        return *self.instancers, self.obj


def find_colliders(face: Object, scene: Scene) -> list[Instance]:
    """As in Blender, an object that is only hidden collides, and one that is disabled or excluded does not.

    A chosen collection counts even if it is excluded.
    """
    settings = tissue_settings(face)
    if not settings.use_colliders:
        return []
    chosen = settings.collider_collection
    objects = _enabled_in(chosen) if chosen else enabled_objects(scene)
    found = (each for obj in objects for each in _instances(obj, ()))
    colliders = (each for each in found if not _is_own(each.obj, face))
    return sorted(colliders, key=lambda each: [obj.name_full for obj in each.objects])


def hand_meshes(face: Object, scene: Scene) -> list[Object]:
    """With Self Touch: the meshes that the face's armature deforms, any of which may hold its hands."""
    rig = armature_of(face)
    if not rig or not tissue_settings(face).self_touch:
        return []
    meshes = (obj for obj in enabled_objects(scene) if obj.type == "MESH" and obj.find_armature() == rig)
    return sorted(meshes, key=lambda obj: obj.name_full)


def enabled_objects(scene: Scene) -> set[Object]:
    """The objects that some view layer evaluates in the viewport."""

    def under(layer: LayerCollection) -> Iterator[Object]:
        if not layer.collection.hide_viewport:
            yield from () if layer.exclude else layer.collection.objects
            for child in layer.children:
                yield from under(child)

    return {obj for layer in scene.view_layers for obj in under(layer.layer_collection) if not obj.hide_viewport}


def _enabled_in(collection: Collection) -> set[Object]:
    below = (obj for child in collection.children if not child.hide_viewport for obj in _enabled_in(child))
    return {obj for obj in (*collection.objects, *below) if not obj.hide_viewport}


def _instances(obj: Object, instancers: tuple[Object, ...]) -> Iterator[Instance]:
    if obj.type == "MESH" and any(each.type == "COLLISION" and each.show_viewport for each in obj.modifiers):
        if obj.collision.use or ("collision.use", 0) in animated_channels(obj):
            yield Instance(obj, instancers)
    elif obj.instance_type == "COLLECTION" and obj.instance_collection and obj not in instancers:
        for inner in _enabled_in(obj.instance_collection):
            yield from _instances(inner, (*instancers, obj))


def _is_own(obj: Object, face: Object) -> bool:
    """Whether the object is part of the face's character, or worn by it. What it holds or what moves about is not."""
    rig = armature_of(face)
    root = rig or face.parent or face
    if obj == face or (rig and obj.find_armature() == rig):
        return True
    bound_to = (cast(Any, each).target for each in obj.modifiers if each.type == "SURFACE_DEFORM")
    if any(each == face or (each and rig and each.find_armature() == rig) for each in bound_to):
        return True
    named, moves = names_a_part(obj.name), False
    above: Object | None = obj
    while above and above not in (root, face):
        if rig and above.parent == rig and above.parent_type == "BONE" and is_in_hand(rig, above.parent_bone):
            return False
        moves = moves or moves_itself(above)
        above = above.parent
    return named or not moves if above else named and not moves and is_on_head(obj, face, reaching=True)


def moves_itself(obj: Object) -> bool:
    """Whether the object may move other than with its parent."""
    return bool(obj.constraints or obj.rigid_body or animated_channels(obj))
