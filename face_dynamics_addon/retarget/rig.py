"""A character's rig, read for retargeting: its keys and what they move, its properties, drivers and skeleton."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, cast

import bpy
import numpy as np
from bpy.types import ID, FCurve, Key, Object, ShapeKey

from ...core.arrays import Floats, Mask
from ...core.retarget.links import Link
from ...core.retarget.sides import Movement, movement
from ..face.soft_key_records import added_key_names
from ..scene.animation.actions import drivers, value_path
from ..scene.animation.tracks import Track
from ..scene.armature.joints import Joint, joint_at
from ..scene.character import armature_of, character_meshes, existing_keys, is_another_face, key_names, mesh_of
from ..scene.mesh.reading import group_weights, vertex_positions
from ..scene.mesh.shape_keys import positions
from ..scene.sliders import Slider, float_properties, is_broken, read_by, upstream
from . import linking
from .joints.face_features import bone_weights
from .joints.skeleton import Skeleton, find_skeleton

_KEEP_KEYS = frozenset(  # These modifiers pass on whatever shape keys do.
    {"ARMATURE", "SUBSURF", "MULTIRES", "MIRROR", "SOLIDIFY", "TRIANGULATE", "WEIGHTED_NORMAL", "PARTICLE_SYSTEM"}
)
_NOISE = 1e-5  # A key that moves nothing by this share of its mesh's size holds only rounding errors.


class Retargeted(NamedTuple):
    tracks: list[Track]
    used: Mask
    """(59,): the columns of the performance (see `core.takes.metadata`) that move the evaluated character."""
    notes: list[str]


class FaceRig:
    """A character as it is now. It remembers what it has read, so it lasts for one job."""

    def __init__(self, face: Object) -> None:
        self.face = face
        self.armature = armature_of(face)
        soft = set(added_key_names(face))
        others = character_meshes(face)
        self.slider_meshes = _slider_meshes(face, others)
        """Meshes that only hold sliders for the others' drivers."""
        self.meshes = [face, *(obj for obj in others if not obj.hide_render and obj not in self.slider_meshes)]
        """Those on which a movement shows."""
        everything = dict.fromkeys([face, *others, *self.slider_meshes])
        meshes = (obj for obj in everything if (keys := mesh_of(obj).shape_keys) and keys.use_relative)
        self.keys = {obj: [name for name in key_names(obj) if name not in soft] for obj in meshes}
        self._shapes = {obj: _Shapes(obj) for obj in self.keys}
        self._movements: dict[str, Movement | None] = {}

    @cached_property
    def skeleton(self) -> Skeleton:
        return find_skeleton(self.face)

    @cached_property
    def measured(self) -> list[Link]:
        """The links that measuring the rig has found."""
        return linking.measured_links(self.face)

    def key_sliders(self, name: str) -> list[Slider]:
        """The shape keys of this name, the face's first. They are those of the mesh that each object has now."""
        return [Slider(existing_keys(obj), value_path(name)) for obj in self._meshes_with(name)]

    def properties(self, bone: str, only: str | None = None) -> dict[str, Slider]:
        """The float custom properties of a bone or, for "", of the face, the armature and their data, by name."""
        holders: list[Any] = [each for obj in (self.face, self.armature) if obj for each in (obj, obj.data)]
        if bone:
            holders = [joint.part] if (joint := self.bone(bone)) else []
        return {name: slider for name, slider in float_properties(holders).items() if only in (None, name)}

    def object_named(self, name: str) -> Object | None:
        """The object, such as a control board, that the face's poses know by this name."""
        return linking.object_named(self.face, name)

    def name_of(self, obj: Object) -> str:
        """The inverse of `object_named`."""
        return linking.name_of(self.face, obj)

    def bone(self, name: str) -> Joint | None:
        """The armature's bone of this name, if it has one."""
        return Joint(self.armature, name) if self.armature and name in self.armature.pose.bones else None

    def movement(self, name: str) -> Movement | None:
        """What the key does on the first mesh that it moves. None if it is empty or muted on all."""
        if name not in self._movements:
            found = (self._shapes[obj].movement(name) for obj in self._meshes_with(name))
            self._movements[name] = next(filter(None, found), None)
        return self._movements[name]

    def is_idle(self, slider: Slider) -> bool:
        """Whether the slider is of a key, on another mesh than the face, that moves nothing and no driver reads."""
        shapes = self._shapes_of(slider)
        if not shapes or shapes.obj == self.face:
            return False
        return not shapes.movement(slider.name) and all(slider != read for _, read in self._readings)

    def is_on_slider_mesh(self, slider: Slider) -> bool:
        """Whether the slider is a key of a mesh that only holds sliders."""
        return any(mesh_of(obj).shape_keys == slider.owner for obj in self.slider_meshes)

    def may_key(self, slider: Slider) -> bool:
        """Whether a take may animate a slider that a driver reads: not another character's key, nor a body's place."""
        if joint := slider.joint:
            return joint.owner.type != "MESH" and joint not in Joint(self.face).lineage()
        if slider.key:
            return self._shapes_of(slider) is not None
        return slider.owner.id_type in {"OBJECT", "ARMATURE", "MESH", "KEY"}

    def moves(self, obj: Object, name: str) -> bool:
        """Whether one mesh has a key of this name that can move it."""
        return name in self.keys.get(obj, ()) and self._shapes[obj].movement(name) is not None

    def surely_moves(self, slider: Slider, value: float) -> bool:
        """Whether the slider is a key that is certain to move a visible mesh at this value. Others have to be tried."""
        shapes = self._shapes_of(slider)
        if not shapes or not slider.key or slider.key.mute or shapes.obj not in self.meshes:
            return False
        passed_on = all(each.type in _KEEP_KEYS or not each.show_viewport for each in shapes.obj.modifiers)
        in_range = np.ptp(np.clip([0, value], *slider.limits)) > 0
        return bool(passed_on and in_range and not shapes.obj.show_only_shape_key and shapes.movement(slider.name))

    def is_read(self, sliders: Iterable[Slider]) -> bool:
        """Whether one of the character's drivers reads any of the sliders."""
        return any(slider in self._read for slider in sliders)

    def keys_following(self, sliders: Collection[Slider]) -> list[str]:
        """The names of the keys that are among the sliders, or follow one of them through drivers."""
        keys = (Slider(existing_keys(obj), value_path(name)) for obj, names in self.keys.items() for name in names)
        return [key.name for key in keys if not {key, *upstream(key)}.isdisjoint(sliders)] if sliders else []

    def drives(self, sliders: Iterable[Slider], joint: Joint) -> bool:
        """Whether a driver rotates a joint along with the sliders: itself, its parent, or its constraints' targets."""
        sources = {each for slider in sliders for each in (slider, *upstream(slider))}
        named = (joint_at(getattr(c, "target", None), getattr(c, "subtarget", "")) for c in joint.part.constraints)
        return any(
            not sources.isdisjoint(upstream(Slider(each.owner, each.path(each.rotation), index)))
            for each in filter(None, (joint, joint.parent, *named))
            for index in range(len(getattr(each.part, each.rotation)))
        )

    def apparent_angle(self, joint: Joint, links: Iterable[Link]) -> float:
        """The radians by which the links' keys seem to rotate a bone's vertices; infinite if it deforms none.

        The face decides. If the bone deforms none of it, the other meshes do, such as the teeth.
        """
        for obj in (obj for obj in self.meshes if self.armature and obj.find_armature() == self.armature):
            vertices, shares = bone_weights(obj, joint)
            if len(vertices):
                matrix, points = Joint(obj).rest_matrix(), vertex_positions(obj)
                arms = points[vertices] @ matrix[:3, :3].T + matrix[:3, 3] - joint.pivot()
                keyed = (link for link in links if self.moves(obj, link.target))
                offsets = sum((link.weight * self._shapes[obj].offsets(link.target) for link in keyed), 0 * points)
                ways = np.linalg.norm(offsets[vertices] @ matrix[:3, :3].T, axis=1)
                return float(ways.max() / (shares * np.linalg.norm(arms, axis=1)).max())
        return np.inf

    def moved_points(self, name: str) -> Iterator[tuple[Floats, Floats]]:
        """For each mesh, the points (n, 3) that the key moves and their offsets (n, 3), in the world."""
        for obj in self._meshes_with(name):
            shapes = self._shapes[obj]
            offsets, turn = shapes.offsets(name), shapes.matrix[:3, :3]
            moved = np.flatnonzero(np.einsum("ij,ij->i", offsets, offsets) > shapes.noise**2)
            yield shapes.points[moved] @ turn.T + shapes.matrix[:3, 3], offsets[moved] @ turn.T

    @cached_property
    def _read(self) -> set[Slider]:
        """What drivers read, other than for a key's namesake on another mesh."""
        return {slider for path, slider in self._readings if slider.path != path}

    @cached_property
    def _readings(self) -> list[tuple[str, Slider]]:
        """The path of each of the character's drivers, with each slider that it reads."""
        root = list(Joint(self.armature or self.face).lineage())[-1].owner
        curves = _drivers_of({root, *root.children_recursive, *self.meshes, *self.keys})
        return [(curve.data_path, slider) for curve in curves for slider in read_by(curve)]

    def _shapes_of(self, slider: Slider) -> "_Shapes | None":
        return next((each for each in self._shapes.values() if each.keys == slider.owner and slider.key), None)

    def _meshes_with(self, name: str) -> Iterator[Object]:
        return (obj for obj, names in self.keys.items() if name in names)


def _drivers_of(objects: Iterable[Object]) -> list[FCurve]:
    """The drivers of the objects, their data and their shape keys."""
    owners: set[ID | None] = {
        each for obj in objects for each in (obj, obj.data, getattr(obj.data, "shape_keys", None))
    }
    return [curve for owner in owners for curve in drivers(owner)]


def _slider_meshes(face: Object, others: list[Object]) -> list[Object]:
    """The meshes whose keys the character's drivers read and that do not show as part of it, as in MMD Tools."""

    def is_foreign(obj: Object) -> bool:
        return obj not in others and not is_another_face(obj, face)

    found: list[Object] = []
    readers = [face, *others]
    while readers:
        targets = (each for curve in _drivers_of(readers) for var in curve.driver.variables for each in var.targets)
        owners = {target.id for target in targets if "key_blocks" in target.data_path}
        meshes = {getattr(owner, "user", None) or getattr(owner, "data", owner) for owner in owners} - {face.data}
        read = (obj for obj in bpy.data.objects if obj.data in meshes and obj.type == "MESH") if meshes else ()
        readers = [obj for obj in read if obj not in found and (_shows_nothing(obj) or is_foreign(obj))]
        found += readers
    return found


def _shows_nothing(obj: Object) -> bool:
    return obj.hide_render or not len(mesh_of(obj).polygons) or not any(map(_Shapes(obj).movement, key_names(obj)))


class _Shapes:
    """The geometry of one mesh's keys, read when it is first needed."""

    def __init__(self, obj: Object) -> None:
        self.obj, self.keys = obj, cast(Key, mesh_of(obj).shape_keys)
        self._movements: dict[str, Movement | None] = {}

    @cached_property
    def points(self) -> Floats:
        return positions(self.keys.reference_key)

    @cached_property
    def surface(self) -> Floats:
        """(6, N): the points above their normals."""
        normals = np.empty_like(self.points)
        mesh_of(self.obj).vertex_normals.foreach_get("vector", normals.ravel())
        return np.ascontiguousarray(np.hstack([self.points, normals]).T)

    @cached_property
    def matrix(self) -> Floats:
        return Joint(self.obj).rest_matrix()

    @cached_property
    def noise(self) -> float:
        return _NOISE * float(np.ptp(np.array(self.obj.bound_box), axis=0).max())

    @cached_property
    def masks(self) -> dict[str, Floats]:
        return group_weights(self.obj, {block.vertex_group for block in self.keys.key_blocks})

    @cached_property
    def undone(self) -> set[str]:
        """The keys that a driven one is relative to. MMD Tools mutes a key, and plays it backwards through that one."""
        blocks = (block for block in self.keys.key_blocks if block.relative_key.mute and not block.mute)
        driven = {curve.data_path for curve in drivers(self.keys)}
        return {block.relative_key.name for block in blocks if value_path(block.name) in driven}

    def offsets(self, name: str) -> Floats:
        """(N, 3); zero for a key that is muted, or whose driver is broken."""
        block: ShapeKey = self.keys.key_blocks[name]
        if (block.mute and name not in self.undone) or is_broken(Slider(self.keys, value_path(name))):
            return np.zeros_like(self.points)
        from_basis = block.relative_key == self.keys.reference_key
        offsets = positions(block) - (self.points if from_basis else positions(block.relative_key))
        return offsets * self.masks[block.vertex_group][:, None] if block.vertex_group in self.masks else offsets

    def movement(self, name: str) -> Movement | None:
        if name not in self._movements:
            self._movements[name] = movement(self.surface, self.offsets(name), self.matrix, self.noise)
        return self._movements[name]
