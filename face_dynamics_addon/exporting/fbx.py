"""Writing a model as FBX, with one take for each clip and no path of the user's."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.clips.fbx_records import FbxNode, array, encode, int32, int64, parse, string
from ...core.geometry.rotation_modes import to_channels
from ...core.phrases import numbered
from ..scene.clock import frame_rate
from .contents import ExportContents, Span
from .stand_in import StandIns
from .transforms import Y_UP, decompose

_TICKS = 46_186_158_000  # in a second
_ANIMATION = (b"AnimationStack", b"AnimationLayer", b"AnimationCurveNode", b"AnimationCurve")
_TRANSFORMS = (b"Lcl Translation", b"Lcl Rotation", b"Lcl Scaling")
_AXES = (b"d|X", b"d|Y", b"d|Z")
_CLASS = b"\x00\x01"  # between an object's name and its class


def write_fbx(scene: Scene, model: ExportContents, stand_ins: StandIns, path: Path) -> None:
    """The exporter writes one still take, with a curve for every channel. Each clip is a copy of that, filled in."""
    cast(Any, bpy.ops).export_scene.fbx(
        filepath=str(path),
        use_mesh_modifiers=False,
        use_custom_props=False,
        add_leaf_bones=False,
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
        bake_anim_simplify_factor=0,
        path_mode="COPY",
        embed_textures=True,
    )
    root = parse(path.read_bytes())
    links = _Links(root)
    centimetres = 100 * (1 if scene.unit_settings.system == "NONE" else scene.unit_settings.scale_length)
    to_file = np.diag([centimetres] * 3 + [1]) @ Y_UP
    _write_takes(root, model.clips, dict(_curves(links, model, stand_ins, to_file)), frame_rate(scene))
    _remove_paths(root, links)
    for record in (*root.child(b"Objects").children, *root.child(b"Documents").all(b"Document")):
        record.properties = [_renamed(each, stand_ins) for each in record.properties]
    path.write_bytes(encode(root))


class _Links:
    """The file's objects, and what each is connected to."""

    def __init__(self, root: FbxNode) -> None:
        objects = {record.number(): record for record in root.child(b"Objects").children}
        self._owners: dict[FbxNode, list[tuple[FbxNode, bytes]]] = {record: [] for record in objects.values()}
        self._parts: dict[FbxNode, list[tuple[FbxNode, bytes]]] = {record: [] for record in objects.values()}
        for link in root.child(b"Connections").children:
            if (part := objects.get(link.number(1))) and (owner := objects.get(link.number(2))):
                setting = link.text(3) if link.text() == b"OP" else b""
                self._owners[part].append((owner, setting))
                self._parts[owner].append((part, setting))

    def all(self, kind: bytes) -> list[FbxNode]:
        return [record for record in self._owners if record.name == kind]

    def owners(self, record: FbxNode, kind: bytes) -> list[FbxNode]:
        return [owner for owner, _ in self._owners[record] if owner.name == kind]

    def parts(self, record: FbxNode, kind: bytes) -> list[tuple[FbxNode, bytes]]:
        """Each with the setting of the record that it is connected to."""
        return [(part, setting) for part, setting in self._parts[record] if part.name == kind]


def _name(record: FbxNode) -> str:
    return record.text(1).partition(_CLASS)[0].decode()


def _renamed(value: bytes, stand_ins: StandIns) -> bytes:
    return string(stand_ins.real_names(value[5:].decode()).encode()) if value.startswith(b"S") else value


def _curves(links: _Links, model: ExportContents, stand_ins: StandIns, to_file: Floats) -> Iterator[tuple[int, Floats]]:
    """The id of each curve of the still take, with its values (F,) in all the clips."""
    for record in links.all(b"Model"):
        line = [record]
        while above := links.owners(line[-1], b"Model"):
            line += above
        node = stand_ins.node([_name(each) for each in line])
        if curve_nodes := links.parts(record, b"AnimationCurveNode"):
            matrices = model.transforms[node]
            translations, quaternions, scales = decompose(matrices if model.parents[node] else to_file @ matrices)
            turns = (quaternions[clip.rows] for clip in model.clips)
            angles = np.degrees(np.vstack([to_channels(each, "XYZ", np.zeros((len(each), 3))) for each in turns]))
            tables = dict(zip(_TRANSFORMS, (translations, angles, scales), strict=True))
            for curve_node, setting in curve_nodes:
                for curve, axis in links.parts(curve_node, b"AnimationCurve"):
                    yield curve.number(), tables[setting][:, _AXES.index(axis)]
        for geometry, _ in links.parts(record, b"Geometry"):
            yield from _weight_curves(links, geometry, model, node.obj)


def _weight_curves(
    links: _Links, geometry: FbxNode, model: ExportContents, obj: Object
) -> Iterator[tuple[int, Floats]]:
    """The exporter animates each target twice: as a channel of a deformer, and as a setting of the geometry."""
    percents = {target.name: 100 * target.weights for target in model.targets[obj]}
    named = [(curve_node, setting.decode()) for curve_node, setting in links.parts(geometry, b"AnimationCurveNode")]
    for deformer, _ in links.parts(geometry, b"Deformer"):
        for channel, _ in links.parts(deformer, b"Deformer"):
            named += [(curve_node, _name(channel)) for curve_node, _ in links.parts(channel, b"AnimationCurveNode")]
    for curve_node, name in named:
        for curve, _ in links.parts(curve_node, b"AnimationCurve"):
            yield curve.number(), percents[name]


def _write_takes(root: FbxNode, clips: list[Span], curves: dict[int, Floats], fps: float) -> None:
    objects, connections, takes = (root.child(name) for name in (b"Objects", b"Connections", b"Takes"))
    fresh = count(max(record.number() for record in objects.children) + 1)
    still = {record.number(): record for record in objects.children if record.name in _ANIMATION}
    still_links = [link for link in connections.children if link.number(1) in still]
    objects.children = [record for record in objects.children if record.number() not in still]
    connections.children = [link for link in connections.children if link.number(1) not in still]
    takes.children.remove(still_take := takes.child(b"Take"))

    for clip in clips:
        ticks = np.round(clip.frames / fps * _TICKS).astype(np.int64)
        name, times, span = clip.name.encode(), array(ticks), [int64(ticks[0]), int64(ticks[-1])]
        ids = dict(zip(still, fresh, strict=False))
        for old, original in still.items():
            objects.children.append(record := original.copy())
            record.properties[0] = int64(ids[old])
            if record.name == b"AnimationCurve":
                record.child(b"KeyTime").properties = [times]
                record.child(b"KeyValueFloat").properties = [array(curves[old][clip.rows].astype(np.float32))]
                record.child(b"KeyAttrRefCount").properties = [array(np.array([len(ticks)], np.int32))]
            elif record.name != b"AnimationCurveNode":
                record.properties[1] = string(name + _CLASS + record.text(1).partition(_CLASS)[2])
                for setting, entry in record.settings().items():
                    if setting.endswith((b"Start", b"Stop")):
                        entry.properties[4] = span[setting.endswith(b"Stop")]
        for original in still_links:
            connections.children.append(link := original.copy())
            link.properties[1:3] = [int64(ids.get(link.number(end), link.number(end))) for end in (1, 2)]
        takes.children.append(take := still_take.copy())
        take.properties, take.child(b"FileName").properties = [string(name)], [string(name + b".tak")]
        take.child(b"LocalTime").properties = take.child(b"ReferenceTime").properties = span

    definitions = root.child(b"Definitions")
    for kind in definitions.all(b"ObjectType"):
        if kind.text() in _ANIMATION:
            kind.child(b"Count").properties = [int32(len(objects.all(kind.text())))]
    total = sum(kind.child(b"Count").number() for kind in definitions.all(b"ObjectType"))
    definitions.child(b"Count").properties = [int32(total)]


def _remove_paths(root: FbxNode, links: _Links) -> None:
    """The header names the .blend file. Textures are embedded, so a name of its own is all that each needs."""
    for setting, entry in root.child(b"FBXHeaderExtension").child(b"SceneInfo").settings().items():
        if setting.endswith(b"ApplicationNativeFile"):
            entry.properties[4] = string(b"")
    taken = set()
    for video in links.all(b"Video"):
        file = PureWindowsPath(video.child(b"RelativeFilename").text().decode())  # It splits at either slash.
        name = file.name
        if video.all(b"Content"):  # Otherwise it shares that of an earlier one.
            names = (stem + file.suffix for stem in numbered(file.stem))
            name = next(name for name in names if name.lower() not in taken)
        taken.add(name.lower())
        video.settings()[b"Path"].properties[4] = string(name.encode())
        for record in (video, *links.owners(video, b"Texture")):
            for child in record.children:
                if child.name.lower() in (b"filename", b"relativefilename"):
                    child.properties = [string(name.encode())]
