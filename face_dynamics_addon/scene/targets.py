"""What a take can move on a character: shape keys on any of its meshes, custom properties and a jaw bone."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Key, Object, ShapeKey

from ...core.arrays import Floats
from ...core.dynamics.roles import words
from ...core.retarget.links import Link
from ...core.retarget.sides import Movement, movement
from .actions import drivers, value_path
from .character import armature_of, companions, key_names, mesh_of
from .controls import is_machinery
from .joints import Joint
from .keys import positions
from .sliders import Slider, read_by, slider_at
from .soft_keys import all_soft_key_names

_JAW = re.compile(r"\b(lower)?jaw(bone|root)?\b|^(あご|顎)$")
_BESIDE_JAW = re.compile(r"\b(upper|end|tip|nub|l|r|left|right)\b")
_NOISE = 1e-5  # A key that moves nothing by this share of its mesh's size holds only rounding errors.


class Targets:
    """A character as it is now. It remembers what it has read, so it lasts for one job."""

    def __init__(self, face: Object) -> None:
        self.face = face
        self.armature = armature_of(face)
        soft = set(all_soft_key_names(face))
        meshes = (obj for obj in (face, *companions(face)) if (keys := mesh_of(obj).shape_keys) and keys.use_relative)
        self.keys = {obj: [name for name in key_names(obj) if name not in soft] for obj in meshes}
        self._shapes = {obj: _Shapes(obj) for obj in self.keys}
        self._movements: dict[str, Movement | None] = {}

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
        jaws = [joint for joint in named if joint and not is_machinery(joint)]
        return min(jaws, key=lambda joint: len(list(joint.lineage()))).bone if jaws else None

    def bone(self, name: str) -> Joint | None:
        """The armature's bone of this name, if it has one."""
        return Joint(self.armature, name) if self.armature and name in self.armature.pose.bones else None

    def movement(self, name: str) -> Movement | None:
        """What the key does on the first mesh that it moves. None if it is empty or muted on all."""
        if name not in self._movements:
            found = (self._shapes[obj].movement(name) for obj in self._meshes_with(name))
            self._movements[name] = next(filter(None, found), None)
        return self._movements[name]

    def works(self, name: str) -> bool:
        """Whether the key moves anything: vertices or, through a driver, bones or other keys."""
        return bool(self.movement(name)) or any(slider in self._read for slider in self.sliders(Link("", name)))

    def is_idle(self, slider: Slider) -> bool:
        """Whether the slider is of a key, on another mesh than the face, that moves nothing and no driver reads."""
        shapes = next((each for each in self._shapes.values() if each.keys == slider.owner), None)
        if not shapes or shapes.obj == self.face or not slider.key:
            return False
        return not shapes.movement(slider.key.name) and all(slider != read for _, read in self._readings)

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
        owners = (self.armature, *(mesh_of(obj).shape_keys for obj in self.keys))
        return [(curve.data_path, slider) for owner in owners for curve in drivers(owner) for slider in read_by(curve)]

    def _meshes_with(self, name: str) -> list[Object]:
        return [obj for obj, names in self.keys.items() if name in names]

    def _holders(self, bone: str) -> list[Any]:
        """What may hold a custom property: the named bone, or else the face, the armature and their data."""
        if bone:
            return [joint.part] if (joint := self.bone(bone)) else []
        return [each for obj in (self.face, self.armature) if obj for each in (obj, obj.data)]


def target_names(face: Object, kind: str, bone: str) -> list[str]:
    """What a link of this kind could name."""
    targets = Targets(face)
    if kind == "KEY":
        return sorted({name for names in targets.keys.values() for name in names})
    if kind == "PROPERTY":
        return targets.properties().get(bone, [])
    return targets.armature.pose.bones.keys() if targets.armature else []


def _numbers(holder: Any) -> list[str]:
    """The names of the custom properties that are single floats."""
    return [name for name, value in holder.items() if isinstance(value, float)]


class _Shapes:
    """The geometry of one mesh's keys, read when it is first needed."""

    def __init__(self, obj: Object) -> None:
        self.obj, self.keys = obj, cast(Key, mesh_of(obj).shape_keys)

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

    def offsets(self, name: str) -> Floats:
        """(N, 3); zero for a muted key."""
        block: ShapeKey = self.keys.key_blocks[name]
        if block.mute:
            return np.zeros_like(self.points)
        from_basis = block.relative_key == self.keys.reference_key
        return positions(block) - (self.points if from_basis else positions(block.relative_key))

    def movement(self, name: str) -> Movement | None:
        offsets = self.offsets(name)
        if np.abs(offsets).max(initial=0) <= self.noise:
            return None
        return movement(self.points, self.normals, offsets, self.matrix)
