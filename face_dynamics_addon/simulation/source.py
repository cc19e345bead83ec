"""Sampling the source: sliders, head motion and controls as Blender plays them, through NLA, drivers and constraints.

Blender evaluates a probe: an empty that depends only on the skull, and on sliders with drivers or strips. Wherever
a scratch scene will do (see `stepping`), no geometry is evaluated. Where curves alone decide the pose of a heavy rig,
its skull and the skin's motion by bones are evaluated at some samples and predicted at the rest.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from bpy.types import Object, Scene

from ...core.arrays import Floats
from ...core.dynamics.bone_motion import BoneMotion
from ...core.dynamics.shots.shot import LOOKAHEAD, Shot, samples_per_frame
from ...core.dynamics.shots.subframes import fill_between, head_travel, rough_samples
from ...core.dynamics.shots.surrogate import approximate
from ...core.errors import FaceDynamicsError
from ..face.face import Face
from ..properties.takes import current_take
from ..scene.animation import actions, nla
from ..scene.animation.keyed_controls import sample_controls
from ..scene.animation.playback import Playback, animated_channels
from ..scene.animation.stepping import go_to, graph_of
from ..scene.armature.influences import deciding_curves
from ..scene.armature.joints import Joint
from ..scene.character import existing_keys, key_names, mesh_of
from ..scene.clock import frame_rate, time_stretch
from ..scene.mesh.reading import deforming_bones, skinning_modifiers
from ..scene.mesh.shape_keys import driver_of, slider_ranges
from ..scene.sliders import copied_by
from .bones.recording import BoneRecorder
from .bones.skinning import Skinning, find_skinning
from .skull import probing, skull_bones

MOST_SECONDS = 3600
MOST_FRAMES = 60 * MOST_SECONDS  # after the first

_HEAVY = 250  # Bones. Such a rig takes milliseconds to evaluate, so its samples between frames are interpolated.
_SKULL_TOLERANCE = 0.00002  # Metres, for predicted poses. The flesh feels their second differences.


def key_frames(scene: Scene) -> Floats:
    """(F,): where curves are read at each frame of the scene's range, which differs under Time Stretching."""
    return np.arange(scene.frame_start, scene.frame_end + 1) * time_stretch(scene)


def is_animated(obj: Object) -> bool:
    """Whether a curve, a strip or a driver acts on the object's shape keys."""
    keys = mesh_of(obj).shape_keys
    animation = keys.animation_data if keys else None
    return bool(animation and (actions.curves(actions.playing(keys)) or animation.nla_tracks or animation.drivers))


def is_keyed(obj: Object, name: str) -> bool:
    """Whether the artist has put a curve, a driver or any strip in charge of a key's value."""
    keys = existing_keys(obj)
    strips = any(True for _ in nla.strips(keys))
    return strips or name in actions.value_curves(actions.playing(keys)) or driver_of(obj, name) is not None


@dataclass(frozen=True, eq=False)
class Source:
    shot: Shot
    sliders: dict[Object, Floats]
    """(F, K) for each of the other meshes, at each frame."""
    bones: BoneMotion | None


def sample_face(face: Face, scene: Scene) -> Shot:
    """The face's shot over the scene's frame range."""
    return _sample(face, scene, (), skull_bones(face), None).shot


def sample_source(face: Face, scene: Scene, others: Sequence[Object] = ()) -> Source:
    """The same, with the sliders of other meshes and what the face's own bones do to it."""
    skull = skull_bones(face)
    return _sample(face, scene, others, skull, find_skinning(face, skull))


def _sample(
    read: Face, scene: Scene, others: Sequence[Object], skull: Mapping[str, float], skinning: Skinning | None
) -> Source:
    face = read.obj
    fps, frames = frame_rate(scene), scene.frame_end - scene.frame_start + 1
    if (frames - 1) / fps > MOST_SECONDS:
        raise FaceDynamicsError(
            f"The frame range lasts {frames / fps / 60:.0f} minutes, and the limit is {MOST_SECONDS // 60}. Shorten it."
        )
    if frames - 1 > MOST_FRAMES:
        raise FaceDynamicsError(
            f"The frame range has {frames:,} frames, and the limit is {MOST_FRAMES:,}. "
            "Shorten it, or lower the frame rate."
        )
    stride = samples_per_frame(fps)
    times = scene.frame_start + np.arange((frames + max(2, round(LOOKAHEAD * fps))) * stride) / stride
    on_frames = slice(0, frames * stride, stride)
    sliders = {obj: _resting_sliders(obj, len(times) if obj == face else frames) for obj in (face, *others)}
    copies = {obj: columns for obj in others if (columns := _copied_columns(obj, face))}
    playback, stepped = Playback(scene), {}
    for obj in (obj for obj in sliders if is_animated(obj) and obj not in copies):
        if not playback.is_direct(existing_keys(obj)):
            stepped[obj] = sliders[obj], 1 if obj == face else stride
            continue
        at = (times if obj == face else times[on_frames]) * time_stretch(scene)
        for column, name in enumerate(key_names(obj), 1):
            sliders[obj][:, column] = playback.evaluate(existing_keys(obj), actions.value_path(name), 0, at)
    bones = BoneRecorder(skinning, scene) if skinning else None
    poses = _step(scene, read, skull, times, stepped, bones)
    keyed = sample_controls(face, scene, times * time_stretch(scene))

    for obj, columns in copies.items():
        ranges = slider_ranges(obj)
        for own, followed in columns.items():
            sliders[obj][:, own] = sliders[face][on_frames, followed].clip(*ranges[own - 1])
    if not all(np.isfinite(values).all() for values in (poses, *sliders.values(), *keyed.values())):
        raise FaceDynamicsError(f'The animation of "{face.name}" is not a number at some frame. Check its drivers.')
    shot = Shot(fps, frames, sliders.pop(face)[:, 1:], poses, keyed, tracked=bool(current_take(face)))
    motion = bones.motion(shot.tracked) if bones else None
    return Source(shot, {obj: values[:, 1:] for obj, values in sliders.items()}, motion)


def _step(
    scene: Scene,
    face: Face,
    skull: Mapping[str, float],
    times: Floats,
    sliders: Mapping[Object, tuple[Floats, int]],
    bones: BoneRecorder | None,
) -> Floats:
    """The skull's poses (T, 3, 4) at times (T,) in frames. Fills each mesh's table with a row every so many times."""
    matrices, known = np.tile(np.eye(4), (len(times), 1, 1)), np.zeros(len(times), bool)
    is_heavy = len([bone for rig in skinning_modifiers(face.obj) for bone in rig.pose.bones]) > _HEAVY
    stride, head = samples_per_frame(frame_rate(scene)) if is_heavy else 1, face.anatomy.skin.head
    samples, playback = np.arange(0, len(times), stride), Playback(scene)

    def curves_of(joints: Iterable[Joint]) -> Floats | None:
        """(S, C): the values that decide the joints' poses and the skull's, if curves alone do."""
        rig = deforming_bones(face.obj)
        curves = deciding_curves([Joint(face.obj), *(rig[name] for name in skull), *joints], playback)
        at = times[samples] * time_stretch(scene)
        return None if curves is None else np.array([0 * at, *(actions.evaluate_curve(each, at) for each in curves)]).T

    with probing(scene, face.obj, skull, list(sliders)) as (stage, probe, place):
        stage.frame_set(scene.frame_start)
        graph = graph_of(stage)
        tables = [(existing_keys(obj), *table) for obj, table in sliders.items()]

        def visit(sample: int) -> Floats:
            go_to(stage, times[sample])
            known[sample], matrices[sample] = True, cast(Floats, probe.evaluated_get(graph).matrix_world)
            for keys, values, every in tables:
                if not sample % every and sample // every < len(values):
                    keys.evaluated_get(graph).key_blocks.foreach_get("value", values[sample // every])
            return cast(Floats, matrices[sample])

        def pose(sample: int) -> Floats:
            """(12,). It is not a number for a head that is scaled to nothing, which no fit would predict exactly."""
            matrix = matrices[sample] if known[sample] else visit(sample)
            return matrix[:3].ravel() if matrix[:3, :3].any(axis=0).all() else np.full(12, np.nan)

        def miss(errors: Floats) -> Floats:
            return head_travel(errors.reshape(-1, 3, 4), head, matrices[known.argmax(), :3]) / _SKULL_TOLERANCE

        if bones:
            bones.record(stage, place, visit, len(times), samples, curves_of(bones.joints) if is_heavy else None)
        inputs = curves_of([]) if is_heavy and not sliders and not known[samples].all() else None
        for some, poses, _ in approximate(samples, inputs, pose, miss):
            new = ~known[some]
            matrices[some[new], :3], known[some] = poses[new].reshape(-1, 3, 4), True
        for sample in rough_samples(matrices[::stride, :3], head, stride).tolist() if stride > 1 else ():
            visit(sample)
    for table in (matrices, *(values for values, every in sliders.values() if every == 1)):
        fill_between(table, known[: len(table)])
    return matrices[:, :3]


def _copied_columns(obj: Object, face: Object) -> dict[int, int]:
    """From the index of each driven key to that of the face's key which it copies; empty if others are animated.

    Such a mesh is not sampled: to evaluate a driver that reads through an object, Blender deforms that object's mesh.
    """
    keys, face_keys = mesh_of(obj).shape_keys, mesh_of(face).shape_keys
    if not keys or not face_keys:
        return {}
    columns = {}
    for own, name in enumerate(key_names(obj), 1):
        curve = driver_of(obj, name)
        source = copied_by(curve) if curve and not curve.mute else None
        if source and source.owner == face_keys and source.key:
            columns[own] = face_keys.key_blocks.find(source.name)
    return columns if len(columns) == len(animated_channels(keys)) else {}


def _resting_sliders(obj: Object, count: int) -> Floats:
    values = [block.value for block in existing_keys(obj).key_blocks] if key_names(obj) else [0]
    return np.tile(np.array(values, np.float32), (count, 1))
