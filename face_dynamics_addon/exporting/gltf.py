"""Writing a model as glTF, with one animation for each clip."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Scene

from ...core.arrays import Floats
from ...core.clips.glb import Document
from ..scene.clock import frame_rate
from .contents import ExportContents, Node, Span
from .stand_in import StandIns
from .transforms import Y_UP, decompose

_STILL = 1e-6


def write_gltf(scene: Scene, model: ExportContents, stand_ins: StandIns, path: Path) -> None:
    """Write the binary or the text form, as the path's ending says."""
    binary = path.with_suffix(".glb")
    cast(Any, bpy.ops).export_scene.gltf(
        filepath=str(binary),
        export_format="GLB",
        use_active_scene=True,
        export_apply=False,  # Applying modifiers would drop the shape keys.
        export_all_influences=True,  # Four bones to a vertex are too few for some rigs.
        export_animations=False,
        export_current_frame=True,
        export_extras=False,
    )
    document = Document.from_binary(binary.read_bytes())
    tree = document.tree
    nodes = {index: node for index, node in _nodes(tree["nodes"], stand_ins) if node in model.transforms}
    tree["animations"] = [_animation(document, model, nodes, clip, frame_rate(scene)) for clip in model.clips]
    for item in (item for kind in ("scenes", "nodes", "meshes", "skins") for item in tree.get(kind, ())):
        item["name"] = stand_ins.real_names(item.get("name", ""))
    path.write_bytes(document.as_text() if path.suffix.lower() == ".gltf" else document.as_binary())


def _nodes(entries: list[dict[str, Any]], stand_ins: StandIns) -> Iterator[tuple[int, Node]]:
    parents = {child: index for index, entry in enumerate(entries) for child in entry.get("children", ())}
    for index in range(len(entries)):
        line = [index]
        while line[-1] in parents:
            line.append(parents[line[-1]])
        yield index, stand_ins.node([entries[each]["name"] for each in line])


def _animation(
    document: Document, model: ExportContents, nodes: dict[int, Node], clip: Span, fps: float
) -> dict[str, Any]:
    """Every node has channels, even a still one, so that nothing is left over from the clip that played before."""
    times = (clip.frames - clip.frames[0]) / fps
    ends = sorted({0, len(times) - 1})
    all_times, end_times = document.add_accessor(times), document.add_accessor(times[ends])
    channels: list[dict[str, Any]] = []
    samplers: list[dict[str, Any]] = []
    for index, node in nodes.items():
        for path, values in _channels(document.tree["nodes"][index], model, node, clip):
            still = path != "weights" and np.ptp(values, axis=0).max() < _STILL
            output = document.add_accessor(values.ravel() if path == "weights" else values[ends] if still else values)
            channels.append({"sampler": len(samplers), "target": {"node": index, "path": path}})
            samplers.append({"input": end_times if still else all_times, "output": output, "interpolation": "LINEAR"})
    return {"name": clip.name, "channels": channels, "samplers": samplers}


def _channels(entry: dict[str, Any], model: ExportContents, node: Node, clip: Span) -> Iterator[tuple[str, Floats]]:
    if "skin" not in entry:
        # The exporter turns the axes of objects to Y up, and leaves those of bones as they are.
        parent, matrices = model.parents[node], model.transforms[node][clip.rows]
        matrices = matrices if parent and parent.bone else Y_UP @ matrices
        translations, quaternions, scales = decompose(matrices if node.bone else matrices @ Y_UP.T)
        yield from {"translation": translations, "rotation": quaternions, "scale": scales}.items()
    if "mesh" in entry and (targets := model.targets[node.obj]):
        yield "weights", np.column_stack([target.weights[clip.rows] for target in targets])
