"""What an analysis keeps. It is a property of the collection that holds the heat map, so the face gains nothing."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, cast

import bpy
import numpy as np
from bpy.types import ID, Collection, LayerCollection, Object, Scene

from ...core.arrays import Floats
from ...core.errors import FaceDynamicsError

FORMAT_VERSION = 1

_RECORD = "face_dynamics_analysis"


class AnalysisOptions(NamedTuple):
    """What Analyze was asked for."""

    mark_onsets: bool = True
    estimate_neutral: bool = False


class AnalysisRecord:
    """A face's stored analysis. Its tables have a row for each frame, and are read where they lie."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self._fields = fields = cast(Any, collection[_RECORD])
        self.is_readable: bool = fields.get("version") == FORMAT_VERSION
        self.first_frame: int = fields.get("first_frame")
        self.frames: int = fields.get("frames")
        self.fps: float = fields.get("fps")
        self.stretch: float = fields.get("stretch", 1.0)
        """The scene's Time Stretching when it was analysed."""
        self.made_from: str = fields.get("made_from", "")
        """A fingerprint of what was analysed. A record may have none."""
        self.reads_shape = bool(fields.get("reads_shape"))
        """Whether the face was read as its modifiers bend it."""

    @property
    def markers(self) -> list[tuple[str, int]]:
        """The name and frame of each marker that the analysis made."""
        return [(marker["name"], marker["frame"]) for marker in self._fields.get("markers", ())]

    @property
    def options(self) -> AnalysisOptions:
        return AnalysisOptions(*map(bool, self._fields.get("options", ())))

    @property
    def less_neutral(self) -> bool:
        """Whether the units are above an estimated resting face, as they are in any record that has no options."""
        return "options" not in self._fields or self.options.estimate_neutral

    def table(self, name: str) -> dict[str, Floats]:
        """Each column (F,) of a table, by its label."""
        return {column["label"]: np.array(column["values"], np.float32) for column in self._fields[name]}

    def row(self, name: str, frame: int) -> dict[str, float]:
        """One frame of a table, or nothing if that was not analysed. Its cost does not grow with the frames."""
        index = frame - self.first_frame
        inside = 0 <= index < self.frames
        return {column["label"]: column["values"][index] for column in self._fields[name]} if inside else {}

    def show(self, shown: bool) -> None:
        """Switch the heat map on or off, in the viewport and in renders."""
        self.collection.hide_viewport = self.collection.hide_render = not shown

    def remove(self, scene: Scene) -> None:
        """Delete the analysis, other than what the user has put in its collection or uses elsewhere.

        One that another scene shares, as a Linked Copy does, only leaves this scene.
        """
        made = [each for each in self._fields.get("made", {}).values() if each]
        if any(self.collection in other.collection.children_recursive for other in bpy.data.scenes if other != scene):
            _leave(self.collection, scene, made)
            return
        del self.collection[_RECORD]
        others = [each for each in made if not isinstance(each, Object)]
        bpy.data.batch_remove([each for each in made if isinstance(each, Object)])
        while unused := [each for each in others if not each.users]:
            others = [each for each in others if each.users]
            bpy.data.batch_remove(unused)
        if self.collection.objects or self.collection.children:
            self.show(True)
        else:
            bpy.data.collections.remove(self.collection)


def is_analysis(collection: Collection) -> bool:
    return collection.get(_RECORD) is not None


def analysed_face(obj: Object) -> Object | None:
    """The face whose heat map or legend this object is, if it is one."""
    records = (collection[_RECORD] for collection in obj.users_collection if is_analysis(collection))
    return next((fields.get("face") for fields in records if obj in fields.get("made", {}).values()), None)


def find_record(face: Object, scene: Scene) -> AnalysisRecord | None:
    """The face's analysis in a scene, if it has one. Cheap enough for a panel."""
    for collection in (*scene.collection.children, *scene.collection.children_recursive):  # A new one is a child.
        if (fields := collection.get(_RECORD)) and fields.get("face") == face and not collection.library:
            return AnalysisRecord(collection)
    return None


def require_record(face: Object, scene: Scene) -> AnalysisRecord:
    record = find_record(face, scene)
    if not record:
        raise FaceDynamicsError(f'"{face.name}" has not been analysed. Press Analyze first.')
    if not record.is_readable:
        raise FaceDynamicsError(f'Another version of Face Dynamics analysed "{face.name}". Press Analyze again.')
    return record


def new_collection(face: Object, scene: Scene) -> Collection:
    collection = bpy.data.collections.new(f"{face.name} Analysis")
    scene.collection.children.link(collection)
    return collection


def write_record(
    collection: Collection,
    face: Object,
    scene: Scene,
    timing: tuple[float, float],
    tables: Mapping[str, Mapping[str, Floats]],
    made: Iterable[ID],
    markers: Iterable[tuple[str, int]],
    options: AnalysisOptions,
    made_from: str,
    reads_shape: bool,
) -> None:
    """Store tables over the scene's frame range. `timing` is its rate and its Time Stretching.

    A label is a value, since a key's name may be too long for a name.
    """
    collection[_RECORD] = {
        "version": FORMAT_VERSION,
        "face": face,
        "first_frame": scene.frame_start,
        "frames": scene.frame_end - scene.frame_start + 1,
        "fps": timing[0],
        "stretch": timing[1],
        "made_from": made_from,
        "reads_shape": reads_shape,
        "options": [int(option) for option in options],
        "made": {str(index): each for index, each in enumerate(made)},
        "markers": [{"name": name, "frame": frame} for name, frame in markers],
        **{
            name: [{"label": label, "values": np.array(values, np.float32)} for label, values in table.items()]
            for name, table in tables.items()
        },
    }


def _leave(collection: Collection, scene: Scene, made: list[ID]) -> None:
    """Take the collection out of one scene, which keeps what the user put in it. Inside a shared one it is excluded."""
    theirs = [obj for obj in collection.all_objects if obj not in made]
    if collection in scene.collection.children.values():
        scene.collection.children.unlink(collection)
    layers: list[LayerCollection] = [view.layer_collection for view in scene.view_layers]
    for layer in layers:  # The list grows as it is walked.
        layers.extend(layer.children)
        if layer.collection == collection:
            layer.exclude = True
    for obj in theirs:
        if obj not in scene.collection.objects.values():
            scene.collection.objects.link(obj)
