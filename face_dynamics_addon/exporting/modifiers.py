"""A mesh and its morph targets as the modifiers that build geometry make them."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple, cast

import bpy
import numpy as np
from bpy.types import Mesh, MultiresModifier, Object, SubsurfModifier

from ...core.arrays import Floats
from ..scene.animation.stepping import graph_of
from ..scene.mesh.reading import vertex_positions

_WITH_KEYS = frozenset({"MASK", "MIRROR", "SOLIDIFY", "ARRAY"})
_WITHOUT_KEYS = _WITH_KEYS | {
    *("BEVEL", "BOOLEAN", "DECIMATE", "EDGE_SPLIT", "MULTIRES", "NODES", "REMESH", "SCREW", "SKIN", "SUBSURF"),
    *("TRIANGULATE", "WELD", "WIREFRAME", "NORMAL_EDIT", "WEIGHTED_NORMAL", "UV_PROJECT", "UV_WARP"),
    *("VERTEX_WEIGHT_EDIT", "VERTEX_WEIGHT_MIX"),
}


class ModifiedMesh(NamedTuple):
    """A new mesh, each target's offsets (N, 3) on it, and the names of the modifiers that made it."""

    mesh: Mesh
    offsets: list[Floats]
    applied: list[str]


def apply_modifiers(obj: Object, rest: Mesh, offsets: Sequence[Floats], skinned: bool) -> ModifiedMesh | None:
    """What the object's modifiers make of `rest`, a mesh with no key but its basis. None if none can be applied.

    If a target changes the number of vertices, or the skin's weights are lost, fewer modifiers are tried.
    """
    stacks = (
        tuple(each.name for each in obj.modifiers if each.show_render and each.type in kinds)
        for kinds in (_WITH_KEYS if offsets else _WITHOUT_KEYS, _WITH_KEYS, {"MASK"})
    )
    for names in filter(None, dict.fromkeys(stacks)):
        if modified := _evaluate(obj, rest, offsets, list(names), skinned):
            return modified
    return None


def _evaluate(
    obj: Object, rest: Mesh, offsets: Sequence[Floats], names: list[str], skinned: bool
) -> ModifiedMesh | None:
    with ExitStack() as afterwards:
        work, source = cast(Object, obj.copy()), cast(Mesh, rest.copy())
        scene = bpy.data.scenes.new("Modifiers")
        afterwards.callback(bpy.data.batch_remove, [work, source])
        afterwards.callback(bpy.data.scenes.remove, scene)
        work.animation_data_clear()
        work.data, work.hide_viewport = source, False
        for modifier in work.modifiers:
            modifier.show_viewport = modifier.name in names
            if isinstance(modifier, SubsurfModifier | MultiresModifier):
                modifier.levels = modifier.render_levels
        scene.collection.objects.link(work)

        def shaped(places: Floats) -> Floats:
            points = source.shape_keys.reference_key.points if source.shape_keys else source.vertices
            points.foreach_set("co", places.astype(np.float32).ravel())
            source.update()
            scene.view_layers[0].update()
            return vertex_positions(work.evaluated_get(graph_of(scene)))

        before = vertex_positions(work)
        targets = [shaped(before + each) if each.any() else None for each in offsets]
        basis, graph = shaped(before), graph_of(scene)
        if any(target is not None and len(target) != len(basis) for target in targets):
            return None
        mesh = bpy.data.meshes.new_from_object(
            work.evaluated_get(graph), preserve_all_data_layers=True, depsgraph=graph
        )
    if not len(basis) or (skinned and not any(vertex.groups for vertex in mesh.vertices)):
        bpy.data.meshes.remove(mesh)
        return None
    return ModifiedMesh(mesh, [0 * basis if target is None else target - basis for target in targets], names)
