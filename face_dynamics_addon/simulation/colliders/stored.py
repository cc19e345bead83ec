"""What is stored of a collider or a force field, besides its place and its animation, for fingerprints."""

import re
from collections.abc import Iterator
from typing import Any, cast

import bpy
from bpy.types import Object, Scene

from ....core.checksum import digest
from ....core.dynamics.touch.fields import KINDS, SETTINGS
from ...scene.animation import actions
from ...scene.animation.playback import animated_channels
from ...scene.character import keys_of
from ...scene.mesh import shape_keys
from ...scene.mesh.reading import some_weights, vertex_positions
from ...scene.mesh.surfaces import corner_vertices
from ...scene.node_trees import is_preview

_NO_EFFECT = re.compile(r"is_active|use_pin_to_last|open_|show_(?!viewport)")
_FIELD_CHOICES = ("type", "shape", "falloff_type", "z_direction", "seed")
_RIGID_WORLD = ("enabled", "time_scale", "substeps_per_frame", "solver_iterations")


def stored_settings(obj: Object) -> Iterator[tuple[str, Any]]:
    """The data path and value of each setting that shapes or moves the object, or says how its field acts.

    An animated modifier is known by its curves alone: some settings have two names, and one would follow the frame.
    """
    modifiers: list[Any] = [each for each in obj.modifiers if each.type != "COLLISION" and not is_preview(each)]
    physics = [each.settings for each in modifiers if each.type in {"CLOTH", "SOFT_BODY"}]
    animated = {path.rpartition(".")[0] for path, _ in animated_channels(obj)}
    for struct in filter(None, (*modifiers, *physics, obj.rigid_body)):
        if (path := struct.path_from_id()) not in animated:
            settings = actions.settings_of(struct).items()
            yield from ((f"{path}.{name}", value) for name, value in settings if not _NO_EFFECT.match(name))
    if obj.field and obj.field.type in KINDS:
        yield from ((f"field.{name}", getattr(obj.field, name)) for name in (*_FIELD_CHOICES, *SETTINGS))
    if obj.instance_collection:
        yield "instance_offset", obj.instance_collection.instance_offset[:]


def collision_settings(obj: Object) -> Iterator[tuple[str, Any]]:
    """The same for the only settings of its Collision that a face heeds."""
    return ((f"collision.{name}", getattr(obj.collision, name)) for name in ("use", "cloth_friction"))


def stored_shape(obj: Object) -> str:
    """A fingerprint of a mesh, a lattice or a curve before its modifiers."""
    data = obj.data
    if isinstance(data, bpy.types.Mesh):
        blocks = keys.key_blocks if (keys := keys_of(obj)) else ()
        return digest(
            vertex_positions(obj), corner_vertices(obj), *map(shape_keys.positions, blocks), some_weights(obj)
        )
    if isinstance(data, bpy.types.Lattice):
        return digest([point.co_deform[:] for point in data.points])
    if isinstance(data, bpy.types.Curve):
        return digest([point.co[:] for each in data.splines for point in cast(Any, each.bezier_points or each.points)])
    return ""


def rigid_bodies(scene: Scene) -> tuple[list[Object], object]:
    """The objects and the settings on which the fall of any rigid body depends."""
    world = scene.rigidbody_world
    if not world:
        return [], None
    objects = [obj for each in (world.collection, world.constraints) if each for obj in each.all_objects]
    timing = world.point_cache.frame_start, world.point_cache.frame_end
    return objects, (scene.use_gravity, scene.gravity[:], timing, [getattr(world, name) for name in _RIGID_WORLD])
