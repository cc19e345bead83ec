"""A ball that presses into the left cheek and slides, and what the evaluated skin does about it."""

import bpy
import numpy as np
from mathutils.bvhtree import BVHTree
from support.props import add_ball, move
from support.rigs import world_points

from face_dynamics.core.geometry.surface import area_vectors, lengths
from face_dynamics.face_dynamics_addon.scene.mesh.reading import read_triangles

RADIUS, DEPTH = 0.012, 0.007
SAMPLE_CORNER = (0.025, -0.096, 0.096)
_OUTWARD = np.array([0.8, -0.6, 0])
_STAGES = 0.25, 0.5  # seconds at which it sets off and has pressed in
_SETTLING = 1.25


class Poke:
    """Of a life-size face that looks along -Y, given the left corner of its mouth. It lasts `seconds` in all."""

    def __init__(self, face, corner, seconds=2.5, fps=24):
        scene = bpy.context.scene
        scene.render.fps, scene.render.fps_base, scene.frame_start, scene.frame_end = (
            fps,
            1,
            1,
            round(seconds * fps) + 1,
        )
        self.face, self.fps, self.seconds = face, fps, seconds
        self.rest, self.triangles = world_points(face), read_triangles(face)
        surface = self._surface(self.rest)

        def place(time, depth=DEPTH):
            """On a circle over the cheek, once round in three seconds."""
            angle = 2 * np.pi * (time - _STAGES[1]) / 3
            aim = np.add(corner, (0.02, 0.022, 0.008)) + 0.008 * np.array(
                [0.6 * np.sin(angle), 0.8 * np.sin(angle), -np.cos(angle)]
            )
            centre = np.array(surface.ray_cast(aim + 0.1 * _OUTWARD, -_OUTWARD)[0]) + 0.03 * _OUTWARD
            for _ in range(20):
                centre -= (surface.find_nearest(centre)[3] - RADIUS + depth) * _OUTWARD
            return centre

        self.pressed = np.arange(_STAGES[1], seconds - _SETTLING + 0.01, 1 / 12)
        self.places = {time: place(time) for time in self.pressed}
        self.places[_STAGES[0]] = place(self.pressed[0], -0.02)
        self.places[self.pressed[-1] + 0.25] = place(self.pressed[-1], -0.02)
        self.ball = add_ball(radius=RADIUS, subdivisions=4)
        self.key(self.ball)

    def key(self, part, origin=0):
        move(part, {self.frame(time): place - origin for time, place in self.places.items()})

    def frame(self, time):
        return 1 + round(time * self.fps)

    def points(self, time):
        bpy.context.scene.frame_set(self.frame(time))
        return world_points(self.face)

    def motion(self):
        """(S, N, 3) at every twelfth of a second."""
        return np.array([self.points(time) for time in np.arange(0, self.seconds, 1 / 12)]) - self.rest

    def _surface(self, points):
        return BVHTree.FromPolygons(points.tolist(), self.triangles.tolist())

    def measure(self):
        """In millimetres, but for the count of folded triangles. A gap below zero is skin inside the ball."""
        gaps, folded, far, resting = [], set(), 0, area_vectors(self.rest, self.triangles)
        for time in self.pressed[:: 1 + len(self.pressed) // 24]:
            points = self.points(time)
            gaps.append(self._surface(points).find_nearest(self.places[time])[3] - RADIUS)
            turned = np.einsum("ti,ti->t", area_vectors(points, self.triangles), resting) < 0
            folded.update(np.flatnonzero(turned & (lengths(resting) > 1e-8)).tolist())
            far = max(far, lengths(points - self.rest)[self.rest[:, 0] < -0.025].max())
        before, after = (lengths(self.points(time) - self.rest).max() for time in (_STAGES[0], self.seconds))
        metres = {"inside": -min(gaps), "apart": max(gaps), "far": far, "before": before, "after": after}
        return {name: 1000 * float(value) for name, value in metres.items()} | {"folded": len(folded)}

    def assert_met(self):
        found = self.measure()
        print(found)
        assert max(found["inside"], found["apart"]) < 1 and not found["folded"], found
        assert max(found["far"], found["before"], found["after"]) < 0.1, found


def touch_keys(face):
    return [name for name in face.data.shape_keys.key_blocks.keys() if name.startswith("Touch")]  # noqa: SIM118
