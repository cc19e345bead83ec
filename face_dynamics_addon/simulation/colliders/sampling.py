"""Sampling colliders and the character's hands, in the space of the face's mesh with its skull held still.

Boxes and bones tell when each is near the head. Only then is its surface read.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import numpy as np
from bpy.types import Object, Scene

from ....core.arrays import Floats, Indices, Mask
from ....core.dynamics.shots.shot import Shot
from ....core.dynamics.touch.nearness import Reach, crossing, near_samples, stretches
from ....core.dynamics.touch.world import Collider
from ....core.errors import FaceDynamicsError
from ....core.geometry.orientation import transform_points
from ....core.progress import Progress, no_progress
from ...face.face import Face
from ...scene.animation.playback import Playback
from ...scene.animation.stepping import depend_on, go_to, graph_of, stage_for
from ...scene.armature.hands import hand_bones
from ...scene.character import armature_of, mesh_of
from ...scene.clock import time_stretch
from ...scene.mesh.reading import read_triangles, summed_weights, vertex_positions
from ...scene.mesh.surfaces import corner_vertices, is_simulated, may_deform, without_collision
from .finding import Instance, find_colliders, hand_meshes, moves_itself

MOST_BYTES = 2**31
"""Of one deforming collider's points."""

_RATE = 60  # samples a second of a surface that deforms
_LOOK = 0.2  # seconds between looks at such a surface while it is far
_PAUSE = 1.0  # seconds; a collider that is away for less stays present
_KEPT_BYTES = 2**27  # Points beyond this are evaluated again, once it is known which of them come near.
_SKIN_FRICTION = 0.5
_FRICTION = _SKIN_FRICTION / 5  # for each unit of a Collision's Friction, whose default is 5
_MOST_FRICTION = 2.0
_HAND_THICKNESS = 0.12  # metres on a real head from a bone of the hand to its furthest skin

Evaluate = Callable[[int], Callable[[Object], Object]]
"""Goes to a sample of the shot. Its result gives an object as it is evaluated there."""


def sample_colliders(face: Face, scene: Scene, shot: Shot, progress: Progress = no_progress) -> list[Collider]:
    """What comes near the face during the shot. The result holds no Blender data."""
    found, meshes = find_colliders(face.obj, scene), hand_meshes(face.obj, scene)
    if not found and not meshes:
        return []
    sampler = _Sampler(scene, shot, Reach.of(face.anatomy.skin), progress)
    deforming = [each for each in found if may_deform(each.obj)]
    colliders = list(sampler.rigid([each for each in found if each not in deforming]))
    for each in deforming:
        colliders += sampler.deforming(each)
    if meshes and (rig := armature_of(face.obj)):
        colliders += sampler.hands(rig, hand_bones(rig, summed_weights(face.obj, face.anatomy.crown)), meshes)
    return colliders


@dataclass(eq=False)
class _Run:
    """Samples in a row at which a surface has the same polygons, and is either mirrored or not."""

    corners: Indices
    mirrored: bool
    triangles: Indices
    shape: Floats
    """(V, 3): at the first sample, in its own space."""
    near: Mask
    """(t,): the triangles that have come near the head."""
    deforms: bool = False
    placements: dict[int, Floats] = field(default_factory=dict)
    """By sample."""
    points: dict[int, Floats] = field(default_factory=dict)
    """(V, 3) in the face's space, for the first samples."""


class _Sampler:
    def __init__(self, scene: Scene, shot: Shot, reach: Reach, progress: Progress) -> None:
        self.scene, self.shot, self.reach, self.progress = scene, shot, reach, progress
        self.times = scene.frame_start + np.arange(shot.last + 1) / shot.stride
        poses = shot.poses[: shot.last + 1]
        self.sized = np.linalg.det(poses[..., :3]) != 0  # Nothing touches a head that is scaled to nothing.
        linear = np.linalg.inv(np.where(self.sized[:, None, None], poses[..., :3], np.eye(3)))
        self.to_face = np.concatenate([linear, -linear @ poses[..., 3:]], axis=2)

    def rigid(self, instances: Sequence[Instance]) -> Iterator[Collider]:
        """They are stepped through together, and each one's mesh is evaluated once."""
        if not instances:
            return
        objects = list({obj for each in instances for obj in each.objects})
        moving = list(filter(_may_move, objects))
        with (
            without_collision([each.obj for each in instances]) as copies,
            self._staged([], copies, objects) as evaluate_once,
            self._staged(moving, [], moving) as evaluate,
        ):
            evaluated = evaluate_once(0)
            resting = {obj: np.array(evaluated(obj).matrix_world) for obj in objects}
            matrices = _world_matrices(evaluate, moving, resting)
            for each, copy in zip(instances, copies, strict=True):
                yield from self._rigid(each, evaluated(copy), partial(self._placements, each, matrices))

    def _rigid(self, each: Instance, surface: Object, place: Callable[[Indices], Floats]) -> Iterator[Collider]:
        box = _box(surface, each.obj)
        near = self._near(lambda samples: self.reach.to_boxes(box, place(samples))[:, None], self.shot.stride)
        for first, last in self._present(each.obj, near, len(near)):
            samples, points, triangles = np.arange(first, last + 1), vertex_positions(surface), read_triangles(surface)
            placements = place(samples)
            if self.reach.may_meet(_finite(points, each.obj), triangles, placements[near[samples]]):
                yield Collider(each.obj.name, triangles, samples, points, placements, _friction(each.obj))

    def deforming(self, each: Instance) -> list[Collider]:
        with self._surface(each) as read:

            def offsets(samples: Indices) -> Floats:
                looks = [(_box(surface, each.obj), placement) for surface, placement in map(read, samples.tolist())]
                boxes, placements = map(np.array, zip(*looks, strict=True))
                return self.reach.to_boxes(boxes, placements)[:, None]

            present = self._present(each.obj, self._near(offsets, self._count(_LOOK)), self._count(_PAUSE))
            return list(self._followed(each.obj, read, present, read_triangles, _friction(each.obj)))

    def hands(self, rig: Object, bones: list[str], meshes: Sequence[Object]) -> Iterator[Collider]:
        """The bones tell when they are near, so a body is not evaluated while its hands are away."""
        if not bones:
            return
        rows = [rig.pose.bones.find(name) for name in bones]
        with self._staged([rig], [], [rig], bones) as evaluate:

            def joints(sample: int) -> Floats:
                posed = evaluate(sample)(rig)
                ends = np.empty((2, len(posed.pose.bones), 3), np.float32)
                for name, places in zip(("head", "tail"), ends, strict=True):
                    posed.pose.bones.foreach_get(name, places.ravel())
                placement = self.to_face[sample] @ np.array(posed.matrix_world)
                return transform_points(ends[:, rows].reshape(-1, 3), placement) - self.reach.centre

            wider = self.reach._replace(radius=self.reach.radius + _HAND_THICKNESS * self.reach.metre)
            near = self._near(lambda samples: np.array(list(map(joints, samples.tolist()))), self.shot.stride, wider)
        if not (present := stretches(near, self._count(_PAUSE))):
            return
        deforming = {bone.name for bone in cast(Any, rig.data).bones if bone.use_deform}
        triangles = partial(_hand_triangles, hands=set(bones), bones=deforming)
        for obj in meshes:
            if len(triangles(obj)):
                with self._surface(Instance(obj)) as read:
                    yield from self._followed(obj, read, present, triangles, _SKIN_FRICTION)

    def _followed(
        self,
        obj: Object,
        read: Callable[[int], tuple[Object, Floats]],
        present: list[tuple[int, int]],
        triangles_of: Callable[[Object], Indices],
        friction: float,
    ) -> Iterator[Collider]:
        """A collider for each stretch and each topology, with only the triangles that come near."""
        every, budget = self._count(1 / _RATE), MOST_BYTES
        for first, last in present:
            samples = np.unique(np.arange(first - first % every, last + every, every).clip(first, last)).tolist()
            for run, end in self._runs(obj, read, samples, triangles_of):
                used, triangles = np.unique(run.triangles[run.near], return_inverse=True)
                if not len(used):
                    continue
                known, triangles = list(run.placements), triangles.reshape(-1, 3)
                held = np.unique([*known, end])  # The last shape lasts until the next topology takes over.
                rows = np.minimum(held, known[-1]).tolist()
                if not run.deforms:
                    placements = np.array([run.placements[sample] for sample in rows])
                    yield Collider(obj.name, triangles, held, run.shape[used], placements, friction)
                    continue
                if (budget := budget - len(rows) * run.shape[used].nbytes) < 0:
                    raise FaceDynamicsError(
                        f'"{obj.name}" has {len(used):,} vertices near the face, which is too many for so long a '
                        "touch. Lower its subdivision in the viewport, or shorten the frame range."
                    )
                points = np.empty((len(rows), len(used), 3), np.float32)
                for row, sample in zip(points, rows, strict=True):
                    if sample in run.points:
                        row[:] = run.points[sample][used]
                    else:
                        surface, placement = read(sample)
                        row[:] = transform_points(vertex_positions(surface)[used], placement)
                yield Collider(
                    obj.name, triangles[:, ::-1] if run.mirrored else triangles, held, points, None, friction
                )

    def _runs(
        self,
        obj: Object,
        read: Callable[[int], tuple[Object, Floats]],
        samples: list[int],
        triangles_of: Callable[[Object], Indices],
    ) -> Iterator[tuple[_Run, int]]:
        """Each run, with the sample at which it ends."""
        run: _Run | None = None
        before = np.zeros(0, int)
        for sample in samples:
            surface, placement = read(sample)
            shape, corners = _finite(vertex_positions(surface), obj), corner_vertices(surface)
            mirrored, points = bool(np.linalg.det(placement[:, :3]) < 0), transform_points(shape, placement)
            sides, ended = self.reach.sides(points), None
            if (
                not run
                or (run.mirrored, len(run.shape)) != (mirrored, len(shape))
                or not np.array_equal(run.corners, corners)
            ):
                triangles = triangles_of(surface)
                ended, run, before = (
                    run,
                    _Run(corners, mirrored, triangles, shape, np.zeros(len(triangles), bool)),
                    sides,
                )
            run.near |= crossing(sides & before, run.triangles)  # also those that pass between two samples
            run.deforms = run.deforms or not np.array_equal(shape, run.shape)
            run.placements[sample], before = placement, sides
            if len(run.points) * shape.nbytes < _KEPT_BYTES:
                run.points[sample] = points.astype(np.float32)
            if ended:
                yield ended, sample
        if run:
            yield run, samples[-1]

    @contextmanager
    def _surface(self, each: Instance) -> Iterator[Callable[[int], tuple[Object, Floats]]]:
        """From a sample to the evaluated object, which holds until the next call, and its placement (3, 4)."""
        with without_collision([each.obj]) as (copy,):
            moved = Instance(copy, each.instancers)
            with self._staged(each.objects, [copy], moved.objects, physics=is_simulated(each.obj)) as evaluate:

                def read(sample: int) -> tuple[Object, Floats]:
                    evaluated = evaluate(sample)
                    world = _instanced(moved, lambda obj: np.array(evaluated(obj).matrix_world))
                    return evaluated(copy), _finite(self.to_face[sample] @ world, each.obj)

                yield read

    @contextmanager
    def _staged(
        self,
        owners: Sequence[Object],
        meshes: Sequence[Object],
        placed: Sequence[Object],
        bones: Sequence[str] = (),
        physics: bool = False,
    ) -> Iterator[Evaluate]:
        """Play `owners`, evaluating the surfaces of `meshes`, and the transforms of `placed` and of its `bones`."""
        with stage_for(self.scene, owners, physics) as (stage, probe):
            transforms = [(obj, bone) for obj in placed for bone in ("", *bones)]
            depend_on(probe, [(obj, "dimensions[0]") for obj in meshes], transforms)

            def evaluate(sample: int) -> Callable[[Object], Object]:
                self.progress("Following colliders", sample // self.shot.stride + 1, self.shot.frames)
                go_to(stage, float(self.times[sample]))
                graph = graph_of(stage)
                return lambda obj: obj.evaluated_get(graph)

            yield evaluate

    def _placements(self, each: Instance, matrices: Callable[[Object, Indices], Floats], samples: Indices) -> Floats:
        return _finite(self.to_face[samples] @ _instanced(each, lambda obj: matrices(obj, samples)), each.obj)

    def _near(self, offsets: Callable[[Indices], Floats], every: int, reach: Reach | None = None) -> Mask:
        return np.asarray(
            near_samples(offsets, reach or self.reach, self.shot.last, every, self.shot.step) & self.sized
        )

    def _present(self, obj: Object, near: Mask, gap: int) -> list[tuple[int, int]]:
        """The stretches in which it is near and its Collision, which may be keyed, is enabled."""
        if not near.any():
            return []
        enabled = Playback(self.scene).evaluate(obj, "collision.use", 0, self.times * time_stretch(self.scene)) > 0.5
        return [
            (start + first, start + last)
            for start, end in stretches(enabled)
            for first, last in stretches(near[start : end + 1], gap)
        ]

    def _count(self, seconds: float) -> int:
        return max(1, round(seconds / self.shot.step))


def _world_matrices(
    evaluate: Evaluate, moving: Sequence[Object], resting: dict[Object, Floats]
) -> Callable[[Object, Indices], Floats]:
    """From an object and S samples to its matrices (S, 4, 4), or to one if it rests. No sample is evaluated twice."""
    seen: dict[int, Floats] = {}
    rows = {obj: row for row, obj in enumerate(moving)}

    def matrices(obj: Object, samples: Indices) -> Floats:
        if obj not in rows:
            return resting[obj]
        for sample in samples.tolist():
            if sample not in seen:
                seen[sample] = np.array([each.matrix_world for each in map(evaluate(sample), moving)], np.float32)
        return np.array([seen[sample][rows[obj]] for sample in samples.tolist()])

    return matrices


def _instanced(each: Instance, matrix_of: Callable[[Object], Floats]) -> Floats:
    """(..., 4, 4): from the mesh's space to the world, through its instancers."""
    world = matrix_of(each.obj)
    for instancer in reversed(each.instancers):
        shift = np.eye(4)
        shift[:3, 3] = -np.array(cast(Any, instancer.instance_collection).instance_offset)
        world = matrix_of(instancer) @ shift @ world
    return world


def _hand_triangles(obj: Object, hands: Collection[str], bones: Collection[str]) -> Indices:
    """The triangles whose corners the hands' bones move more than the other bones do."""
    votes = {group.index: (group.name in bones) * (1 if group.name in hands else -1) for group in obj.vertex_groups}
    if 1 not in votes.values():
        return np.empty((0, 3), np.int32)
    sums = [sum(votes.get(each.group, 0) * each.weight for each in vertex.groups) for vertex in mesh_of(obj).vertices]
    triangles = read_triangles(obj)
    return np.asarray(triangles[(np.array(sums) > 0)[triangles].all(axis=1)])


def _may_move(obj: Object) -> bool:
    return moves_itself(obj) or bool(
        obj.parent and (obj.parent_type != "OBJECT" or obj.parent.type == "CURVE" or _may_move(obj.parent))
    )


def _box(surface: Object, obj: Object) -> Floats:
    return _finite(np.array([surface.bound_box[0], surface.bound_box[6]]), obj)


def _friction(obj: Object) -> float:
    return min(_FRICTION * obj.collision.cloth_friction, _MOST_FRICTION)


def _finite(values: Floats, obj: Object) -> Floats:
    if not np.isfinite(values).all():
        raise FaceDynamicsError(
            f'The collider "{obj.name}" is not a number at some frame. Check its drivers and physics.'
        )
    return values
