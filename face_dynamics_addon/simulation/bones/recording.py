"""Recording what a face's own bones do to its skin during a shot."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from bpy.types import Object, Scene
from scipy.linalg import qr

from ....core.arrays import Floats, Indices
from ....core.channels import STILL
from ....core.checksum import digest
from ....core.dynamics.bone_motion import BoneMotion, Repertoire
from ....core.dynamics.shots.compression import CompressedMotion
from ....core.dynamics.shots.subframes import fill_between
from ....core.dynamics.shots.surrogate import approximate
from ....core.geometry.surface import lengths
from ...face import cache
from ...retarget.binding import bind
from ...retarget.linking import listed_links
from ...scene.animation.stepping import graph_of
from ...scene.armature.joints import Joint
from ...scene.mesh.reading import skinning_modifiers
from .jaw import Jaw
from .repertoire import measure_repertoire
from .skinning import Skinning

_TOLERANCE = 0.0002  # metres
_WATCHED, _FOR_EACH_BONE = 200, 2  # nodes spread over the skin, and nodes where a bone weighs the most


class BoneRecorder:
    """Records one shot. Call `record`, and `motion` then gives the result.

    Only a few nodes are watched. The whole skin is read afterwards, at the few samples that span their motion.
    """

    def __init__(self, skinning: Skinning, scene: Scene) -> None:
        self._skinning, self._face, self._scene, self._jaw = skinning, skinning.face, scene, Jaw(skinning, scene)
        heaviest = [np.argsort(each)[-_FOR_EACH_BONE:] for each in skinning.weights.values()]
        self._watched = np.union1d(skinning.every[:: 1 + len(skinning.every) // _WATCHED], heaviest)

    @property
    def joints(self) -> list[Joint]:
        """The bones whose poses are read."""
        skinning = skinning_modifiers(self._face.obj).items()
        bones = ((rig, name, by.use_bone_envelopes) for rig, by in skinning for name in rig.pose.bones.keys())  # noqa: SIM118
        weighted = [Joint(rig, name) for rig, name, enveloped in bones if enveloped or name in self._skinning.weights]
        return [*weighted, *filter(None, [self._jaw.joint])]

    def record(
        self,
        stage: Scene,
        place: Object,
        visit: Callable[[int], Floats],
        count: int,
        samples: Indices,
        inputs: Floats | None,
    ) -> None:
        """Record some `samples` (S,) of `count`, on a stage where `place` moves as the face does.

        `visit` takes the stage to a sample and gives the skull's pose (4, 4). If there are `inputs` (S, C) that decide
        the pose, only as many samples are visited as it takes to predict the others.
        """
        skinning, jaw = self._skinning, self._jaw.shapes
        tolerance, reach = _TOLERANCE * self._face.anatomy.skin.head.metre, lengths(jaw).max(axis=1, initial=0)
        jaw_values, evaluated = np.zeros((count, len(jaw)), np.float32), np.zeros(count, bool)
        recording = CompressedMotion(len(self._watched), tolerance)

        def read(probe: Object, nodes: Indices, sample: int) -> Floats:
            """(J + 3 m,): the jaw's values, and then how far all bones have moved the probe's nodes from the skull."""
            offsets = skinning.offsets(probe, stage, visit(sample), nodes)
            return np.concatenate([self._jaw.values(graph_of(stage)), offsets.ravel()], dtype=np.float32)

        def beside_jaw(rows: Floats, nodes: Indices) -> Floats:
            """(S, 3 m): what other bones add to the jaw's motion, in rows that were read."""
            of_jaw = rows[:, : len(jaw)] @ jaw[:, nodes].reshape(len(jaw), 3 * len(nodes))
            return np.nan_to_num(rows[:, len(jaw) :] - of_jaw, copy=False)

        def miss(errors: Floats) -> Floats:
            of_nodes = lengths(errors[:, len(jaw) :].reshape(len(errors), -1, 3))
            return np.asarray(np.hstack([np.abs(errors[:, : len(jaw)]) * reach, of_nodes]).max(axis=1) / tolerance)

        with skinning.following(stage, place, self._watched) as probe:
            for some, rows, visited in approximate(samples, inputs, partial(read, probe, self._watched), miss):
                evaluated[some], jaw_values[some] = visited, np.nan_to_num(rows[:, : len(jaw)])
                for sample, offsets in zip(some.tolist(), beside_jaw(rows, self._watched), strict=True):
                    recording.add(sample, offsets)
        levels = recording.keys(count)[1]
        others: Floats = np.empty(0)
        if levels.size:
            order = qr(levels[evaluated].T, mode="r", pivoting=True)[1]
            spanning = np.flatnonzero(evaluated)[order[: levels.shape[1]]]
            with skinning.following(stage, place, skinning.every) as probe:
                snapshots = np.array([read(probe, skinning.every, sample) for sample in spanning.tolist()])
            others = np.linalg.solve(levels[spanning], beside_jaw(snapshots, skinning.every))
        jaw_values[np.abs(jaw_values) < 10 * STILL] = 0  # rounding in the pose's matrices
        self._others = others.reshape(-1, *skinning.rest.shape)
        self._values = np.hstack([jaw_values, levels], dtype=np.float32)
        fill_between(self._values, np.isin(np.arange(count), samples))

    def motion(self, tracked: bool) -> BoneMotion | None:
        """None if the bones stay at rest."""
        if not self._values.any():
            return None
        motion, face = self._jaw.motion(self._others, self._values, tracked), self._face.obj
        if not tracked:
            return motion

        def measure() -> Repertoire | None:
            return measure_repertoire(self._skinning, self._jaw, bind(face).routing.poses, self._scene)

        inputs = digest(motion.checksum, repr(listed_links(face)))
        return replace(motion, repertoire=cache.recent("repertoire", inputs, measure, most=1))
