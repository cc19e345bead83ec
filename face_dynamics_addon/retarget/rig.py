"""What a take can move on a character: shape keys on any of its meshes, custom properties and a jaw bone."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, FCurve, Key, Object, ShapeKey

from ...core.arrays import Floats
from ...core.retarget.links import Link
from ...core.retarget.sides import Movement, movement
from ...core.skin.roles import words
from ..face.soft_key_records import all_soft_key_names
from ..scene.animation.actions import drivers, value_path
from ..scene.armature.constraints import is_mechanism
from ..scene.armature.joints import Joint
from ..scene.character import armature_of, character_meshes, is_another_face, key_names, mesh_of, shown_meshes
from ..scene.mesh.reading import group_weights
from ..scene.mesh.shape_keys import positions
from ..scene.sliders import Slider, is_broken, read_by, slider_at, upstream
from .face_features import bone_weights, rest_points

_JAW = re.compile(r"\b(lower)?jaw(bone|root)?\b|^(あご|顎)$")
_BESIDE_JAW = re.compile(r"\b(upper|end|tip|nub|l|r|left|right)\b")
_KEEP_KEYS = frozenset(  # These modifiers pass on whatever shape keys do.
    {"ARMATURE", "SUBSURF", "MULTIRES", "MIRROR", "SOLIDIFY", "TRIANGULATE", "WEIGHTED_NORMAL", "PARTICLE_SYSTEM"}
)
_NOISE = 1e-5  # A key that moves nothing by this share of its mesh's size holds only rounding errors.


class FaceRig:
    """A character as it is now. It remembers what it has read, so it lasts for one job."""

    def __init__(self, face: Object) -> None:
        self.face = face
        self.armature = armature_of(face)
        soft = set(all_soft_key_names(face))
        others = character_meshes(face)
        self.slider_meshes = _slider_meshes(face, others)
        """Meshes that only hold sliders for the others' drivers."""
        self.meshes = [obj for obj in shown_meshes(face) if obj not in self.slider_meshes]
        """Those on which a movement shows."""
        everything = dict.fromkeys([face, *others, *self.slider_meshes])
        meshes = (obj for obj in everything if (keys := mesh_of(obj).shape_keys) and keys.use_relative)
        self.keys = {obj: [name for name in key_names(obj) if name not in soft] for obj in meshes}
        self._shapes = {obj: _Shapes(obj) for obj in self.keys}

    def has(self, link: Link) -> bool:
        """Whether the character has the link's target."""
        return bool(self.bone(link.target) if link.kind == "JAW" else self.sliders(link))

    def sliders(self, link: Link) -> list[Slider]:
        """The shape keys or the property that a link names."""
        if link.kind == "KEY":
            return [Slider(self._shapes[obj].keys, value_path(link.target)) for obj in self._meshes_with(link.target)]
        path = f'["{bpy.utils.escape_identifier(link.target)}"]'
        holders = (holder for holder in self._holders(link.bone) if link.target in _numbers(holder))
        found = (slider_at(each.id_data, each.path_from_id() + path if link.bone else path) for each in holders)
        return [slider for slider in found if slider][:1]

    def properties(self) -> dict[str, list[str]]:
        """The names of the custom properties that could be keyed, by the bone that holds them, or by ""."""
        bones = [bone.name for bone in self.armature.pose.bones if bone.keys()] if self.armature else []
        return {bone: [name for each in self._holders(bone) for name in _numbers(each)] for bone in ("", *bones)}

    def jaw_bone(self) -> str | None:
        """The bone that is named as the lower jaw: of several, the one that the others hang from."""
        names = self.armature.pose.bones.keys() if self.armature else []
        spelled = {name: " ".join(words(name)) for name in names if re.search("jaw|あご|顎", name, re.IGNORECASE)}
        named = (
            self.bone(name) for name, text in spelled.items() if _JAW.search(text) and not _BESIDE_JAW.search(text)
        )
        jaws = [joint for joint in named if joint and not is_mechanism(joint)]
        return min(jaws, key=lambda joint: len(list(joint.lineage()))).bone if jaws else None

    def bone(self, name: str) -> Joint | None:
        """The armature's bone of this name, if it has one."""
        return Joint(self.armature, name) if self.armature and name in self.armature.pose.bones else None

    def movement(self, name: str) -> Movement | None:
        """What the key does on the first mesh that it moves. None if it is empty or muted on all."""
        return next(filter(None, (self._shapes[obj].movement(name) for obj in self._meshes_with(name))), None)

    def works(self, name: str) -> bool:
        """Whether the key moves anything: vertices or, through a driver, bones or other keys."""
        return bool(self.movement(name)) or self.is_read(Link("", name))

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

    def plainly_shows(self, slider: Slider, value: float) -> bool:
        """Whether the slider is a key that is sure to move a mesh on show, at this value. If not, it still may."""
        shapes = self._shapes_of(slider)
        if not shapes or not slider.key or slider.key.mute or shapes.obj not in self.meshes:
            return False
        passed_on = all(each.type in _KEEP_KEYS or not each.show_viewport for each in shapes.obj.modifiers)
        in_range = np.ptp(np.clip([0, value], *slider.limits)) > 0
        return bool(passed_on and in_range and not shapes.obj.show_only_shape_key and shapes.movement(slider.name))

    def is_read(self, link: Link) -> bool:
        """Whether one of the character's drivers reads the link's target."""
        return any(slider in self._read for slider in self.sliders(link))

    def drives(self, links: Iterable[Link], joints: Iterable[Joint]) -> bool:
        """Whether a driver turns any of the joints along with the links' targets."""
        sliders = {each for link in links for slider in self.sliders(link) for each in (slider, *upstream(slider))}
        turned = (
            Slider(joint.owner, joint.path(joint.rotation), index)
            for joint in joints
            for index in range(len(getattr(joint.part, joint.rotation)))
        )
        return any(not sliders.isdisjoint(upstream(each)) for each in turned)

    def travel(self, joint: Joint, links: Iterable[Link]) -> float:
        """The radians by which the links' keys seem to turn what a bone carries; infinite if it carries nothing.

        The face decides. If the bone carries none of it, the other meshes do, such as the teeth.
        """
        for obj in (obj for obj in self.meshes if self.armature and obj.find_armature() == self.armature):
            vertices, shares = bone_weights(obj, joint)
            if len(vertices):
                matrix, points = Joint(obj).rest_matrix(), rest_points(obj)
                arms = points[vertices] @ matrix[:3, :3].T + matrix[:3, 3] - joint.pivot()
                keyed = (link for link in links if self.moves(obj, link.target))
                offsets = sum((link.weight * self._shapes[obj].offsets(link.target) for link in keyed), 0 * points)
                ways = np.linalg.norm(offsets[vertices] @ matrix[:3, :3].T, axis=1)
                return float(ways.max() / (shares * np.linalg.norm(arms, axis=1)).max())
        return np.inf

    def stops_at_zero(self, link: Link) -> bool:
        """Whether a shape key that the link names cannot show a negative value."""
        return any(slider.key and slider.key.slider_min >= 0 for slider in self.sliders(link))

    def pinned(self) -> list[str]:
        """The names of the meshes that show only their active key."""
        return [obj.name for obj in self.keys if obj.show_only_shape_key]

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

    def _meshes_with(self, name: str) -> list[Object]:
        return [obj for obj, names in self.keys.items() if name in names]

    def _holders(self, bone: str) -> list[Any]:
        """What may hold a custom property: the named bone, or else the face, the armature and their data."""
        if bone:
            return [joint.part] if (joint := self.bone(bone)) else []
        return [each for obj in (self.face, self.armature) if obj for each in (obj, obj.data)]


def target_names(face: Object, kind: str, bone: str) -> list[str]:
    """What a link of this kind could name."""
    rig = FaceRig(face)
    if kind == "KEY":
        return sorted({name for names in rig.keys.values() for name in names})
    if kind == "PROPERTY":
        return rig.properties().get(bone, [])
    return rig.armature.pose.bones.keys() if rig.armature else []


def _drivers_of(objects: Iterable[Object]) -> list[FCurve]:
    """The drivers of the objects, their data and their shape keys."""
    owners: set[ID | None] = {
        each for obj in objects for each in (obj, obj.data, getattr(obj.data, "shape_keys", None))
    }
    return [curve for owner in owners for curve in drivers(owner)]


def _slider_meshes(face: Object, others: list[Object]) -> list[Object]:
    """The meshes whose keys the character's drivers read and that are no part of a picture of it, as in MMD Tools."""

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
    if obj.hide_render or not len(mesh_of(obj).polygons):
        return True
    return not any(map(_Shapes(obj).movement, key_names(obj))) if key_names(obj) else True


def _numbers(holder: Any) -> list[str]:
    """The names of the custom properties that are single floats."""
    return [name for name, value in holder.items() if isinstance(value, float)]


class _Shapes:
    """The geometry of one mesh's keys, read when it is first needed."""

    def __init__(self, obj: Object) -> None:
        self.obj, self.keys = obj, cast(Key, mesh_of(obj).shape_keys)
        self._movements: dict[str, Movement | None] = {}

    @cached_property
    def points(self) -> Floats:
        return positions(self.keys.reference_key)

    @cached_property
    def normals(self) -> Floats:
        normals = np.empty_like(self.points)
        mesh_of(self.obj).vertex_normals.foreach_get("vector", normals.ravel())
        return normals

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
            offsets = self.offsets(name)
            still = np.abs(offsets).max(initial=0) <= self.noise
            self._movements[name] = None if still else movement(self.points, self.normals, offsets, self.matrix)
        return self._movements[name]
