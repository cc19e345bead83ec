"""Showing the flesh's motion in the viewport, with no slider, key or curve of the user's touched.

A mesh that is in no scene holds an offset for each vertex. A modifier, which no render sees, adds those before any
other acts. That is where the keys of a bake act too.
"""

from collections.abc import Iterable, Mapping
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Depsgraph, NodeTree, Object
from scipy import sparse

from ....core.arrays import Floats
from ....core.errors import FaceDynamicsError
from ...face.anatomy import BoundMeshes
from ...scene.character import mesh_of
from ...scene.node_trees import PREVIEW, GeometryTree, is_preview
from ...simulation.skull import follow_skull

NAME = "Live Flesh"

_FIRST = {"MULTIRES", "SOFT_BODY"}  # Blender puts no nodes before these.


class FleshDisplay:
    def __init__(self, face: Object, meshes: BoundMeshes, skull: Mapping[str, float]) -> None:
        """On the face and on the other `meshes` that can take the modifier."""
        if first := _first_modifier(face):
            raise FaceDynamicsError(f'Live Flesh cannot show under the modifier "{first}". Press Simulate instead.')
        self._meshes = {obj: binding for obj, binding in meshes.items() if not _first_modifier(obj)}
        self._weights = sparse.vstack([weights for weights, _ in self._meshes.values()], "csr", np.float32)
        self._holder = bpy.data.objects.new(NAME, bpy.data.meshes.new(NAME))
        self._holder[PREVIEW] = True
        mesh_of(self._holder).vertices.add(self._weights.shape[0])
        follow_skull(self._holder, face, face, skull)
        self._trees: list[NodeTree] = []
        self._turned, self._is_withdrawn, start = [], False, 0
        for obj, (weights, to_local) in self._meshes.items():
            self._trees.append(_offset_tree(self._holder, start))
            _put_first(obj, self._trees[-1])
            mesh_of(obj).tag = False
            rows, start = slice(start, start + weights.shape[0]), start + weights.shape[0]
            if not np.allclose(to_local, np.eye(3)):
                self._turned.append((rows, to_local.T))

    @property
    def is_whole(self) -> bool:
        """Whether it still shows, and the user has neither deleted a modifier nor copied one with its object."""
        return not self._is_withdrawn and all(tree.users == 1 for tree in self._trees)

    def withdraw_if_converting(self) -> None:
        """Before an evaluation. Convert to Mesh tags each mesh, evaluates it and keeps the result, with no notice.

        The offsets become 0, since no data can safely be removed under a running operator.
        """
        if not self._is_withdrawn and any(mesh_of(obj).tag for obj in self._meshes):
            self.show(np.zeros((self._weights.shape[1], 3)))
            self._is_withdrawn = True

    def skull_pose(self, graph: Depsgraph) -> Floats:
        """(3, 4): from the face's space to the world, for points that move with the skull."""
        return np.array(self._holder.evaluated_get(graph).matrix_world)[:3]

    def show(self, displacement: Floats) -> None:
        """Of the skin's nodes (n, 3)."""
        if self._is_withdrawn:
            return
        offsets = self._weights @ displacement.astype(np.float32)
        for rows, to_local in self._turned:
            offsets[rows] = offsets[rows] @ to_local
        mesh = mesh_of(self._holder)
        cast(Any, mesh.attributes["position"]).data.foreach_set("vector", offsets.ravel())
        mesh.update_tag()

    def remove(self) -> None:
        _remove([self._holder, *self._trees])


def remove_displays() -> None:
    """Remove every one, also those that an undo step or an auto-save has brought back."""
    _remove(each for each in (*bpy.data.objects, *bpy.data.node_groups) if PREVIEW in each)


def _remove(parts: Iterable[Any]) -> None:
    parts = [each for each in parts if _exists(each)]
    for obj in bpy.data.objects:
        for modifier in [each for each in obj.modifiers if is_preview(each) and cast(Any, each).node_group in parts]:
            active = obj.modifiers.active if obj.modifiers.active != modifier else None
            obj.modifiers.remove(modifier)
            obj.modifiers.active = active
    bpy.data.batch_remove([*parts, *(each.data for each in parts if isinstance(each, Object))])


def _exists(data: Any) -> bool:
    try:
        return bool(data.name)
    except ReferenceError:
        return False


def _first_modifier(obj: Object) -> str | None:
    return next((each.name for each in obj.modifiers if each.type in _FIRST), None)


def _put_first(obj: Object, tree: NodeTree) -> None:
    active, modifier = obj.modifiers.active, cast(Any, obj.modifiers.new(NAME, "NODES"))
    modifier.show_render = modifier.show_in_editmode = modifier.show_expanded = False
    modifier.node_group = tree
    obj.modifiers.move(obj.modifiers.find(modifier.name), 0)
    obj.modifiers.active = active


def _offset_tree(holder: Object, start: int) -> NodeTree:
    """It moves each vertex by the position of one of the holder's, counted from `start`."""
    tree = GeometryTree(f".{NAME}")
    tree.group[PREVIEW] = True
    held = next(each for each in tree.add("GeometryNodeObjectInfo", holder) if each.type == "GEOMETRY")
    index = tree.add("ShaderNodeMath", tree.add("GeometryNodeInputIndex")[0], start, operation="ADD")[0]
    position = tree.add("GeometryNodeInputPosition")[0]
    offset = tree.add("GeometryNodeSampleIndex", held, position, index, data_type="FLOAT_VECTOR")[0]
    moved = tree.add("GeometryNodeSetPosition", tree.add("NodeGroupInput")[0], None, None, offset)[0]
    tree.add("NodeGroupOutput", moved)
    return cast(NodeTree, tree.group)
