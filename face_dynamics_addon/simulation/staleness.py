"""Whether a bake or an analysis is out of date, by fingerprints of all that the face's motion depends on.

The source's fingerprint is of what is stored, and evaluates no frame. That of the inputs needs a sampled shot.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, Key, Object, Scene

from ...core.arrays import Floats
from ...core.checksum import digest
from ...core.dynamics.touch.world import Collider
from .. import takes
from ..bakes import bake_record, baking, muscle_preview
from ..face.face import Face
from ..face.painted_softness import read_painted_softness
from ..properties.takes import current_take
from ..properties.tissue import tissue_settings
from ..scene.animation import actions, nla
from ..scene.animation.actions import Channelbag
from ..scene.animation.keyed_controls import constant_controls
from ..scene.animation.stepping import dependencies, needs_own_scene
from ..scene.character import character_meshes, existing_keys, key_names, key_parts, keys_of, mesh_of
from ..scene.clock import frame_rate, time_stretch
from ..scene.mesh import shape_keys
from ..scene.mesh.reading import group_weights, read_shapes, some_weights
from ..scene.mesh.surfaces import may_deform
from .colliders.finding import Instance, find_colliders, hand_meshes
from .colliders.stored import collision_settings, rigid_bodies, stored_settings, stored_shape
from .fields import field_objects, sample_fields
from .key_sharing import by_name
from .source import Source, key_frames
from .stillness import is_still

_TRANSFORM = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")
_PLACEMENT = (
    *(f"delta_{name}" for name in _TRANSFORM if name != "rotation_axis_angle"),
    *("parent_type", "parent_bone", "matrix_parent_inverse"),
)
_INHERITANCE = ("matrix_local", "tail_local", "use_connect", "use_deform", "use_inherit_rotation", "inherit_scale")
_KEY_SETTINGS = ("slider_min", "slider_max", "mute", "vertex_group")


def source_fingerprint(face: Object, scene: Scene) -> str:
    """Text that changes with anything that Simulate reads. It is the same whether the source or the bake shows."""
    settings = tissue_settings(face)
    roles = [(override.name, override.role) for override in settings.key_roles]
    timing = scene.frame_start, frame_rate(scene), time_stretch(scene)
    colliders = find_colliders(face, scene)
    passing = {each.obj for each in colliders}  # While one is at the head, it looks like a part of the character.
    keyed = [obj for obj in (face, *character_meshes(face)) if keys_of(obj) and obj not in passing]
    meshes = {existing_keys(obj): obj for obj in keyed}
    rigging = dependencies([face, *meshes])
    states = sorted(_source_state(meshes[each]) if each in meshes else _state(each) for each in rigging)
    unwanted_preview = muscle_preview.is_marked(bake_record.find_bake(face)) and not is_still(scene)
    tissue = constant_controls(face), settings.head_width, roles, bool(current_take(face))
    made_of = digest(
        *tissue, timing, states, unwanted_preview, *_geometry(face), *_world(face, scene, colliders, rigging)
    )
    return f"{made_of} {scene.frame_end}"


def animation_fingerprint(face: Object, scene: Scene) -> str:
    """Text that changes with the source, and with the bake's curves while the bake shows."""
    bake = bake_record.find_bake(face)
    if bake and bake_record.is_baked(face):
        return digest(source_fingerprint(face, scene), _state(existing_keys(face)))
    return source_fingerprint(face, scene)


def is_complete(face: Object, scene: Scene) -> bool:
    """Whether the fingerprints see all that moves the face. Physics, geometry and Python can move it unseen."""
    colliders, hands = find_colliders(face, scene), hand_meshes(face, scene)
    placed = (obj for each in colliders for obj in each.objects)
    rigging = dependencies([face, *character_meshes(face), *placed, *field_objects(face, scene)])
    drivers = [curve.driver for each in rigging for curve in actions.drivers(each) if curve.driver]
    objects = [each for each in rigging if isinstance(each, Object)]
    parts: list[Any] = [*objects, *(bone for obj in objects if obj.pose for bone in obj.pose.bones)]
    targets = (getattr(constraint, "target", None) for part in parts for constraint in part.constraints)
    read = {target.id for driver in drivers for variable in driver.variables for target in variable.targets}
    return not (
        needs_own_scene(rigging)
        or hands
        or any(may_deform(each.obj) for each in colliders)
        or not read - {None} <= rigging
        or any(driver.type == "SCRIPTED" and not driver.is_simple_expression for driver in drivers)
        or any(target and target.type not in {"ARMATURE", "EMPTY"} for target in targets)
        or any(obj.parent and obj.parent_type not in {"OBJECT", "BONE"} for obj in objects)
    )


def _geometry(face: Object) -> Iterator[object]:
    mesh, settings = mesh_of(face), tissue_settings(face)
    blocks = list(mesh.shape_keys.key_blocks) if mesh.shape_keys else []
    yield len(mesh.vertices), len(mesh.polygons), [block.relative_key.name for block in blocks]
    yield from map(shape_keys.positions, blocks)
    groups = {settings.softness_group, settings.mass_group, *(block.vertex_group for block in blocks)}
    yield from group_weights(face, sorted(groups)).values()
    yield from _painted(face)
    yield some_weights(face)
    armatures = (cast(Any, each) for each in face.modifiers if each.type == "ARMATURE")
    yield [(bool(each.object), each.show_viewport, each.show_render) for each in armatures]


def _world(face: Object, scene: Scene, colliders: list[Instance], known: set[ID]) -> list[object]:
    """Of colliders, hands and fields, apart from the `known` rigging. Empty if there are none."""
    fields, hands = field_objects(face, scene), hand_meshes(face, scene)
    objects = [*(obj for each in colliders for obj in each.objects), *fields, *hands]
    if not objects:
        return []
    bodies, falling = rigid_bodies(scene) if any(obj.rigid_body for obj in objects) else ([], None)
    colliding = {each.obj for each in colliders}

    def state(owner: ID) -> str:
        if not isinstance(owner, Object):
            return _state(owner)
        settings = [*stored_settings(owner), *(collision_settings(owner) if owner in colliding else ())]
        return _state(owner, more=settings) + stored_shape(owner)

    states = sorted(map(state, (dependencies([*objects, *bodies]) - known) | {*objects} - {face}))
    return [states, falling, len(colliders), len(fields), len(hands), fields and tissue_settings(face).field_weight]


def _painted(face: Object) -> list[Floats]:
    """Empty if no softness is painted, so that such a face keeps the fingerprints stored with its bake."""
    offsets = read_painted_softness(face)
    return [] if offsets is None else [offsets]


def _source_state(obj: Object) -> str:
    """The state that the mesh's shape keys have while their source shows."""
    keys, source = existing_keys(obj), bake_record.source_of(obj)
    muted = {curve.data_path for curve in actions.drivers(keys) if curve.mute}
    muted -= set(map(actions.value_path, source.drivers))
    values = {actions.value_path(name): value for name, value in source.sliders().items()}
    return _state(keys, (source.bag, source.tracks, muted, values))


def _state(
    owner: ID,
    source: tuple[Channelbag | None, list[Any], Collection[str], dict[str, float]] | None = None,
    more: Iterable[tuple[str, Any]] = (),
) -> str:
    """A fingerprint of the data-block's animation, and of each of its values that no animation overrides."""
    curves = actions.drivers(owner)
    muted_now = {curve.data_path for curve in curves if curve.mute}
    bag, tracks, muted, values = source or (actions.playing(owner), nla.live_tracks(owner), muted_now, {})
    curves = [curve for curve in curves if curve.data_path not in muted]
    strips = nla.strips_in(tracks)
    bags = [bag, *map(actions.bag_of, strips)]
    animated = {channel for each in bags for channel in actions.live_curves(each)}
    animated.update((curve.data_path, curve.array_index) for curve in curves)
    paths = {path for path, _ in animated}

    def still(path: str, value: Any) -> Any:
        if path not in paths:
            return values.get(path, value)
        return [each for index, each in enumerate(np.ravel(value).tolist()) if (path, index) not in animated]

    animation = actions.animation_of(owner)
    mixing = [getattr(animation, f"action_{name}") for name in ("blend_type", "influence", "extrapolation") if tracks]
    return digest(
        list(map(actions.named_fingerprint, bags)),
        mixing,
        list(map(nla.strip_fingerprint, strips)),
        [_driver(curve) for curve in sorted(curves, key=lambda curve: (curve.data_path, curve.array_index))],
        [(path, still(path, value)) for path, value in (*_values(owner), *more)],
    )


def _driver(curve: Any) -> object:
    driver = curve.driver
    variables = [(each.name, each.type, [_target(target) for target in each.targets]) for each in driver.variables]
    points = [point.co[:] for point in curve.keyframe_points], [actions.settings_of(each) for each in curve.modifiers]
    return curve.data_path, curve.array_index, driver.type, driver.expression, variables, points


def _target(target: Any) -> object:
    return (
        target.id and target.id.name,
        target.data_path,
        target.bone_target,
        target.transform_type,
        target.transform_space,
    )


def _values(owner: ID) -> Iterator[tuple[str, Any]]:
    """The data path and value of each property that can move a face."""
    yield from _custom(owner, "")
    if isinstance(owner, Key):
        for block in owner.key_blocks:
            yield from _named(block, actions.key_path(block.name, ""), ("value", *_KEY_SETTINGS))
    elif isinstance(owner, Object):
        yield from _named(owner, "", _PLACEMENT)
        yield "parent", bool(owner.parent)
        yield from _posed(owner, "")
        for bone in owner.pose.bones if owner.pose else ():
            path = bone.path_from_id()
            yield from _custom(bone, path)
            yield from _posed(bone, f"{path}.")
    elif isinstance(owner, bpy.types.Armature):
        yield "pose_position", owner.pose_position
        for rest in owner.bones:
            yield from _named(rest, f"{rest.parent.name if rest.parent else ''}/{rest.name}.", _INHERITANCE)


def _posed(part: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    yield from _named(part, prefix, (*_TRANSFORM, "rotation_mode"))
    for constraint in part.constraints:
        path = constraint.path_from_id()
        yield from ((f"{path}.{name}", value) for name, value in actions.settings_of(constraint).items())
        yield path, [actions.settings_of(target) for target in getattr(constraint, "targets", ())]


def _named(struct: Any, prefix: str, names: Collection[str]) -> Iterator[tuple[str, Any]]:
    return ((prefix + name, actions.plain_value(getattr(struct, name))) for name in names)


def _custom(struct: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        if isinstance(value, int | float) and not name.startswith("face_dynamics"):
            yield f'{prefix}["{bpy.utils.escape_identifier(name)}"]', value


def is_stale(face: Object, scene: Scene) -> bool:
    """Whether the face has a bake, and something that it was simulated from has changed."""
    if not (record := baking.record_of(face)):
        return False
    return not matches(record.made_from, face, scene) or takes.is_stale(face, scene)


def matches(earlier: str, face: Object, scene: Scene) -> bool:
    """Whether a bake made at an earlier `source_fingerprint` holds now. The range may end sooner, unless it loops."""
    (then, _, last), (now, _, end) = (each.partition(" ") for each in (earlier, source_fingerprint(face, scene)))
    return then == now and (int(end) == int(last) or (int(end) < int(last) and not tissue_settings(face).loop))


def trust_edited_bake(face: Object, scene: Scene) -> None:
    """Take an edited bake of format version 1 to be current, if its source is still the same action.

    It cannot tell what it was made from, and simulating again would put the edits aside.
    """
    bake, record = bake_record.find_bake(face), baking.record_of(face)
    if bake and record and not record.made_from and any(map(baking.is_bake_edited, bake_record.baked_meshes(face))):
        bag = bake_record.source_of(face).bag
        if bake_record.source_action(bake) == (bag.action if bag else None):
            baking.set_made_from(face, source_fingerprint(face, scene))


def motion_fingerprint(face: Face, source: Source, colliders: Sequence[Collider]) -> str:
    """Of the skull, bones, keyed controls, colliders and sliders that are not at 0, whatever their names and order."""
    shot, sliders, bones = source.shot, source.sliders, [source.bones.checksum] if source.bones else []
    columns = by_name(face.obj, shot.values).items()
    own = (digest(column, shape_keys.read_offsets(face.obj, name)) for name, column in columns if column.any())
    others = (digest(column) for values in sliders.values() for column in values.T if column.any())
    touching = sorted(digest(c.triangles, c.samples, c.points, c.placements, c.friction) for c in colliders)
    keyed = *shot.keyed, *shot.keyed.values()
    return digest(shot.poses, shot.tracked, sorted(own), sorted(others), *keyed, *touching, *bones)


def inputs_fingerprint(face: Face, scene: Scene, motion: str) -> str:
    """The fingerprint of all that the solver is given. An edit that leaves it the same needs no new bake."""
    obj, anatomy = face.obj, face.anatomy
    shapes = read_shapes(obj, key_names(obj))
    rows = zip(shapes, face.roles().values(), key_parts(obj).values(), shape_keys.slider_ranges(obj), strict=True)
    timing = key_frames(scene), frame_rate(scene)
    tissue = anatomy.mesh.points, anatomy.likely_up, anatomy.width, anatomy.softness, anatomy.mass, *_painted(obj)
    return digest(
        motion, constant_controls(obj), sorted(digest(*row) for row in rows), *timing, *tissue, *_fields(obj, scene)
    )


def _fields(face: Object, scene: Scene) -> list[str]:
    """A fingerprint of each force field, as it plays at the frames."""
    frames = np.arange(scene.frame_start, scene.frame_end + 1.0)
    return sorted(
        digest(
            tissue_settings(face).field_weight,
            *(v for k, v in vars(each).items() if k != "settings"),
            *each.settings.values(),
        )
        for each in sample_fields(field_objects(face, scene), scene, frames)
    )
