"""The skin that a face's own bones move, and probes of it.

Blender deforms a small copy of the skin, so bendy bones, constraints and Preserve Volume all count. On that copy the
neck's and the body's weights are given to the skull, which leaves only the motion of the face.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import ID, Object, Scene
from mathutils import Matrix

from ....core.arrays import Floats, Indices, Mask
from ....core.dynamics.reduced_model import Role
from ....core.geometry.orientation import transform_points
from ....core.geometry.surface import lengths
from ...face.face import Face
from ...scene.animation import actions
from ...scene.animation.playback import animated_channels
from ...scene.animation.stepping import graph_of, stage_for
from ...scene.armature.joints import Joint
from ...scene.armature.resting import resting_copies
from ...scene.character import keys_of
from ...scene.mesh.reading import deforming_bones, skinning_modifiers, vertex_positions, vertex_weights

_ON_THE_HEAD = 0.85  # Head widths from its centre. A shoulder's weights lie further off, and an ear's nearer.
_DEEP = 2  # times as far forwards and backwards. A muzzle reaches so far, and a ponytail draws the centre back.
_GLANCE = 8  # One node in this many tells whether the face has bones at all.
_SKINNING = (
    "use_bone_envelopes", "use_deform_preserve_volume", "use_multi_modifier", "use_vertex_groups",
    "invert_vertex_group", "vertex_group",
)  # fmt: skip


def find_skinning(face: Face, skull: Mapping[str, float]) -> "Skinning | None":
    """None if only the `skull`'s bones, the neck's and the body's deform the skin."""
    obj, skin, bones = face.obj, face.anatomy.skin, deforming_bones(face.obj)
    carrying = {each.bone for each in bones[max(skull, key=skull.__getitem__)].lineage()} if skull else set()
    candidates = (bones.keys() - carrying).intersection(obj.vertex_groups.keys())
    head = skin.head
    reach = _ON_THE_HEAD * head.width * np.where(np.cross(np.eye(3)[head.side], head.up), _DEEP, 1)

    def on_the_head(weights: Mapping[str, Floats], points: Floats) -> set[str]:
        middles = {name: np.average(points, 0, weights[name]) for name in candidates.intersection(weights)}
        return {name for name, at in middles.items() if lengths((at - head.centre) / reach) < 1}

    if not candidates or not on_the_head(vertex_weights(obj, skin.vertices[::_GLANCE]), skin.points[::_GLANCE]):
        return None
    weights = vertex_weights(obj, skin.vertices)
    facial = on_the_head(weights, skin.points)
    moved = sum((weights[name] for name in facial), np.zeros(len(skin.points))) > 0
    rigid = sum((weights.pop(name) for name in sorted(bones.keys() & weights.keys() - facial)), np.zeros(len(moved)))
    for name, share in skull.items():
        weights[name] = weights.get(name, 0) + share * rigid
    return Skinning(face, moved, {name: each[moved] for name, each in weights.items()}) if facial else None


class Skinning:
    def __init__(self, face: Face, moved: Mask, weights: Mapping[str, Floats]) -> None:
        """The bones move m of the nodes (n,), on which each vertex group has weights (m,)."""
        self.face, self.weights, self._moved = face, weights, moved
        self.rest, self.every = _shaped_nodes(face)[moved], np.arange(moved.sum())

    def on_all_nodes(self, shapes: Floats) -> Floats:
        """(S, n, 3), from shapes (S, m, 3)."""
        spread = np.zeros((len(shapes), len(self._moved), 3))
        spread[:, self._moved] = shapes
        return spread

    @contextmanager
    def resting(self, scene: Scene, blocks: Iterable[ID]) -> Iterator[tuple[Scene, dict[Any, Any], Object]]:
        """A stage, `resting_copies` of the data-blocks, and a probe of every node that those deform."""
        with stage_for(scene, []) as (stage, _), resting_copies(blocks) as copies:
            rigs = {rig: copies[rig] for rig in skinning_modifiers(self.face.obj) if rig in copies}
            with self._probe(stage, self.every, rigs) as probe:
                rig = next(iter(rigs))
                placing = Joint(self.face.obj).rest_matrix_in(rig)
                probe.parent, probe.matrix_parent_inverse = rigs[rig], Matrix([*placing, (0, 0, 0, 1)])
                yield stage, copies, probe

    @contextmanager
    def following(self, stage: Scene, place: Object, nodes: Indices) -> Iterator[Object]:
        with self._probe(stage, nodes, {rig: rig for rig in skinning_modifiers(self.face.obj)}) as probe:
            cast(Any, probe.constraints.new("COPY_TRANSFORMS")).target = place
            yield probe

    def offsets(self, probe: Object, stage: Scene, skull: Floats, nodes: Indices) -> Floats:
        """(m, 3): how far bones have moved the probe's nodes from a skull (4, 4). Not a number if that is flattened."""
        if not (np.isfinite(skull).all() and np.linalg.det(skull)):
            return np.full((len(nodes), 3), np.nan)
        shown: Any = probe.evaluated_get(graph_of(stage))
        return transform_points(vertex_positions(shown), np.linalg.solve(skull, shown.matrix_world)) - self.rest[nodes]

    @contextmanager
    def _probe(self, stage: Scene, nodes: Indices, rigs: Mapping[Object, Object]) -> Iterator[Object]:
        """An object of loose vertices on the stage, skinned to each value of `rigs` as the face is to its key."""
        mesh = bpy.data.meshes.new("Face Dynamics")
        probe = bpy.data.objects.new("Face Dynamics", mesh)
        try:
            mesh.from_pydata(self.rest[nodes].tolist(), [], [])
            for name, weights in self.weights.items():
                group = probe.vertex_groups.new(name=name)
                for vertex in np.flatnonzero(weights[nodes]).tolist():
                    group.add([vertex], weights[nodes[vertex]], "REPLACE")
            for original, rig in rigs.items():
                modifier, own = skinning_modifiers(self.face.obj)[original], probe.modifiers.new("Skin", "ARMATURE")
                cast(Any, own).object = rig
                for setting in _SKINNING:
                    setattr(own, setting, getattr(modifier, setting))
            stage.collection.objects.link(probe)
            yield probe
        finally:
            bpy.data.batch_remove([probe, mesh])


def _shaped_nodes(face: Face) -> Floats:
    """(n, 3): the skin under the keys that shape the body and are not animated. The bones are fitted to that."""
    skin, keys = face.anatomy.skin, keys_of(face.obj)
    if not keys:
        return skin.points
    animated, roles = {path for path, _ in animated_channels(keys)}, face.roles()
    still = [name for name in skin.mesh.names if roles[name] is Role.APART and actions.value_path(name) not in animated]
    values = [keys.key_blocks[name].value * (name in still) for name in skin.mesh.names]
    return np.asarray(skin.points + np.tensordot(values, face.anatomy.shapes, 1))
