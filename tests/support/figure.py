"""The sample head as a rig to take apart, pose and measure."""

import bpy
import numpy as np
from mathutils import Matrix
from scipy.spatial.transform import Rotation
from support.posed import TURNS, UPRIGHT, carried_by, degrees_apart, in_world, looks, points_at, turn_between

from face_dynamics.core.takes.take import unmeasured
from face_dynamics.face_dynamics_addon.retarget.binding import bind
from face_dynamics.face_dynamics_addon.takes.base_animation import TakePlayback

FRAMES = np.arange(1.0, 6)
SHIFTS = np.array([[0, 0, 0], [0.02, 0, 0], [0, 0.01, 0], [0, 0, 0.02], [-0.01, 0.005, 0.01]])
GAZE = looks(5, eyeLookOutLeft=[0, 0.5, 0, 0, 1], eyeLookOutRight=[0, 0, 0, 0.4, 0], eyeLookUpRight=[0, 0, 0.5, 0, 0.3])
SIGHTS = {  # As yaw to the left, and pitch upwards.
    "L": 0.61 * np.array([[0, 0], [0.5, 0], [0, 0], [0, 0], [1, 0]]),
    "R": 0.61 * np.array([[0, 0], [0, 0], [0, 0.5], [-0.4, 0], [0, 0.3]]),
}


class Figure:
    """The sample head, with the vertices of its skull and eyeballs."""

    def __init__(self):
        bpy.ops.face_dynamics.add_sample_head()
        self.face = bpy.context.object
        self.rig = self.face.parent
        self.meshes = list(self.rig.children)
        self.parts = {"head": (self.face, carried_by(self.face, "head"))}
        for side in "LR":
            ball = next(obj for obj in self.meshes if f"eye.{side}" in obj.vertex_groups)
            self.parts[side] = ball, carried_by(ball, f"eye.{side}")
        self.rest = {part: self.points(part, 1) for part in self.parts}

    def points(self, part, frame):
        obj, vertices = self.parts[part]
        return points_at(obj, int(frame))[vertices]

    def edit(self, change):
        bpy.context.view_layer.objects.active = self.rig
        bpy.ops.object.mode_set(mode="EDIT")
        change(self.rig.data.edit_bones)
        bpy.ops.object.mode_set(mode="OBJECT")
        bpy.context.view_layer.objects.active = self.face

    def strip_armature(self):
        """A face with no bones, whose eyeballs are its children, with their origins on the floor."""
        for side in "LR":
            mesh = bpy.data.meshes.new("Ball")
            mesh.from_pydata(self.rest[side].tolist(), [], [])
            ball = bpy.data.objects.new("Ball", mesh)
            bpy.context.collection.objects.link(ball)
            ball.parent = self.face
            self.parts[side] = ball, slice(None)
        self.face.modifiers.clear()
        for obj in (self.rig, *(obj for obj in self.meshes if obj != self.face)):
            bpy.data.objects.remove(obj)
        bpy.context.view_layer.update()

    def play(self, turns=TURNS, shifts=None, gaze=None):
        """Key the head's and eyes' tracks, and keep what the body did before."""
        bpy.context.view_layer.update()
        self.body = [self.points("head", frame) for frame in FRAMES]
        playback, held = TakePlayback(bpy.context.scene), {}

        def base(owner, path, index, frames):
            if (owner, path, index) not in held:
                held[owner, path, index] = playback.base(owner, path, index, frames)
            return held[owner, path, index]

        self.base = base
        posed = bind(self.face).head.tracks(FRAMES, turns.as_quat() if turns else unmeasured(5, 4), shifts, gaze, base)
        for track in posed.tracks:
            for frame, value in zip(FRAMES, track.values, strict=True):
                track.owner.path_resolve(track.path)[track.index] = value
                track.owner.keyframe_insert(track.path, index=track.index, frame=frame)
        return posed

    def axes(self, points):
        """The true left, up and forward of a skull, however it is placed or mirrored."""
        rest = self.rest["head"]
        placing = np.linalg.lstsq(rest - rest.mean(axis=0), points - points.mean(axis=0), rcond=None)[0].T
        up, forward = (way / np.linalg.norm(way) for way in (placing @ UPRIGHT).T[1:])
        return np.column_stack([np.cross(up, forward), up, forward])

    def assert_head_turned(self, within=0.05):
        for frame, body, turn in zip(FRAMES, self.body, TURNS, strict=True):
            found = turn_between(body, self.points("head", frame))
            assert degrees_apart(found, in_world(turn, self.axes(body))) < within

    def assert_eyes_look(self, sides="LR"):
        """`sides` are the eyeballs that are on the true left and right."""
        for part, side in zip(sides, "LR", strict=True):
            pupil = np.argsort(self.rest[part][:, 1])[:1]
            pupil = np.flatnonzero(self.rest[part][:, 1] < self.rest[part][pupil, 1] + 1e-3)
            for frame, (yaw, pitch) in zip(FRAMES, SIGHTS[side], strict=True):
                ball = self.points(part, frame)
                sight = (ball[pupil].mean(axis=0) - ball.mean(axis=0)) @ self.axes(self.points("head", frame))
                wanted = [np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)]
                np.testing.assert_allclose(sight / np.linalg.norm(sight), wanted, atol=0.02)

    def assert_reads_back(self, shifts=None):
        def evaluate(owner, path, index, frames):
            return [(bpy.context.scene.frame_set(int(frame)), owner.path_resolve(path)[index])[1] for frame in frames]

        turns, found, gaze = bind(self.face).head.read(FRAMES, evaluate, self.base)
        assert degrees_apart(Rotation.from_quat(turns), TURNS).max() < 0.01
        np.testing.assert_allclose(found, unmeasured(5, 3) if shifts is None else shifts, atol=1e-4)
        np.testing.assert_allclose(gaze, GAZE, atol=1e-3)

    def pivot(self, bone, frame):
        bpy.context.scene.frame_set(int(frame))
        return np.array(self.rig.matrix_world @ self.rig.pose.bones[bone].head)


def animate(part, seed, reach=0.4):
    """Key a bone or object to turn some way, in whatever mode it has."""
    rng, start = np.random.default_rng(seed), part.matrix_basis.copy()
    channel = {"QUATERNION": "quaternion", "AXIS_ANGLE": "axis_angle"}.get(part.rotation_mode, "euler")
    for frame in (1, 5):
        part.matrix_basis = start @ Matrix(Rotation.from_rotvec(rng.uniform(-reach, reach, 3)).as_matrix()).to_4x4()
        part.keyframe_insert(f"rotation_{channel}", frame=frame)


def bones_keyed(posed):
    return {track.group for track in posed.tracks}
