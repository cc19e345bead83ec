"""Depth frames of the face model, with hands, walls and sensor noise. Metres, in the camera's space.

person = Performer(seed=3)
pose = head_pose(yaw=20, at=(0, 0, 0.6))
depth = render([person.mesh(pose, jawOpen=0.5), torso(pose), hand((0.03, 0.04, 0.45))], wall=1.5, noise=0.001)
capture = capture_of([depth] * 5)
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from face_dynamics.core.captures.capture import Capture, Frame
from face_dynamics.core.channels import CHANNELS, INDEX
from face_dynamics.core.geometry.camera import Camera
from face_dynamics.core.geometry.raster import rasterise
from face_dynamics.core.model.face_model import load_model
from face_dynamics.core.takes.take import FACING_CAMERA

SHAPE = (240, 320)
CAMERA = Camera(fx=360.0, fy=360.0, cx=159.5, cy=119.5)
MILLIMETRE = 0.001

shipped_model = cache(load_model)


class Mesh(NamedTuple):
    points: np.ndarray
    triangles: np.ndarray


class Pose(NamedTuple):
    """Maps head to camera."""

    rotation: Rotation
    translation: np.ndarray

    def place(self, mesh):
        return Mesh(self.rotation.apply(mesh.points) + self.translation, mesh.triangles)


def head_pose(yaw=0, pitch=0, roll=0, at=(0, 0, 0.6)):
    """Degrees from facing the camera: to the performer's left, up, and to the right shoulder."""
    turn = Rotation.from_euler("YXZ", [yaw, -pitch, roll], degrees=True)
    return Pose(Rotation.from_quat(FACING_CAMERA) * turn, np.array(at, float))


class Performer:
    """Someone drawn from the model's prior; without a seed, its average person."""

    def __init__(self, seed=None, size=1.0, model=None):
        self.model = model or shipped_model()
        modes = len(self.model.identity_basis)
        self.identity = np.zeros(modes) if seed is None else np.random.default_rng(seed).normal(size=modes)
        self.neutral = size * self.model.neutral(self.identity)
        self.shapes = size * self.model.expressions(self.identity)

    def mesh(self, pose, weights=None, **channels):
        """The posed head, with `weights` (52,) and any channels given by name."""
        weights = np.zeros(len(CHANNELS)) if weights is None else np.array(weights)
        for name, value in channels.items():
            weights[INDEX[name]] = value
        points = self.neutral + np.tensordot(weights.astype(np.float32), self.shapes, 1)
        return pose.place(Mesh(points.astype(float), self.model.triangles))


def joined(meshes):
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes[:-1])])
    triangles = [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=True)]
    return Mesh(np.concatenate([mesh.points for mesh in meshes]), np.concatenate(triangles))


def ellipsoid(centre, radii, steps=16):
    polar, around = np.meshgrid(np.linspace(0, np.pi, steps), np.linspace(0, 2 * np.pi, steps), indexing="ij")
    ball = np.stack([np.sin(polar) * np.cos(around), np.cos(polar), np.sin(polar) * np.sin(around)], axis=-1)
    cells = np.arange(steps**2).reshape(steps, steps)[:-1, :-1].reshape(-1, 1)
    triangles = np.concatenate([cells + np.array(corners) for corners in ((0, 1, steps), (1, steps + 1, steps))])
    return Mesh(ball.reshape(-1, 3) * radii + centre, triangles)


def hand(at):
    """An open hand with its fingers up, its palm centred on `at`, and a forearm below."""
    parts = [((0, 0, 0), (0.043, 0.052, 0.015)), ((0, 0.16, 0.01), (0.032, 0.15, 0.026))]
    parts += [((x, -0.065 + 0.4 * abs(x), 0), (0.01, 0.055, 0.01)) for x in (-0.03, -0.01, 0.01, 0.03)]
    parts += [((0.048, -0.005, 0), (0.012, 0.038, 0.011))]
    return joined([ellipsoid(np.add(at, centre), radii, 10) for centre, radii in parts])


def torso(pose):
    """Shoulders under a head. They move with it and do not turn."""
    return ellipsoid(np.add(pose.translation, (0, 0.3, 0.04)), (0.22, 0.2, 0.11), 24)


def render(meshes, wall=None, noise=0.0, seed=0, camera=CAMERA, shape=SHAPE):
    """(rows, columns) of uint16 millimetres, 0 where nothing is hit.

    `wall` is the distance of a backdrop, and `noise` the standard deviation of every pixel, in metres.
    """
    depth = rasterise(*joined(meshes), camera, shape) if meshes else np.full(shape, np.inf)
    depth = np.minimum(depth, wall or np.inf) + np.random.default_rng(seed).normal(0, noise, shape)
    return np.where(np.isfinite(depth), depth / MILLIMETRE, 0).round().astype(np.uint16)


def capture_of(depths, fps=30, camera=CAMERA):
    """A capture in memory, of what `render` made."""
    frames = [Frame(index, index / fps, depth, MILLIMETRE, camera) for index, depth in enumerate(depths)]
    return Capture("scene", len(frames), lambda: iter(frames))
