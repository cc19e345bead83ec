from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.depth_scenes import (
    CAMERA,
    MILLIMETRE,
    Mesh,
    Performer,
    ellipsoid,
    hand,
    head_pose,
    render,
    shipped_model,
    torso,
)

from face_dynamics.core.captures.capture import Frame
from face_dynamics.core.geometry.camera import Camera
from face_dynamics.core.geometry.poses import scale_of
from face_dynamics.core.tracking.depth import personal_model
from face_dynamics.core.tracking.depth.detection import find_faces
from face_dynamics.core.tracking.depth.personal_model import personalise
from face_dynamics.core.tracking.depth.surface_samples import place_samples


@cache
def stranger():
    return personalise(place_samples(shipped_model()))


def faces_in(depth, camera=CAMERA, unit=MILLIMETRE):
    return find_faces(Frame(0, 0.0, np.ascontiguousarray(depth), unit, camera), stranger())


def seen(meshes, wall=1.6, **view):
    return faces_in(render(meshes, wall, noise=0.001, **view), view.get("camera", CAMERA))


def degrees_between(found, rotation):
    return np.degrees((Rotation.from_matrix(found[:, :3] / scale_of(found)) * rotation.inv()).magnitude())


def assert_found(faces, *poses):
    """Each pose once, from left to right, and nothing else."""
    assert len(faces) == len(poses)
    for found, pose in zip(sorted(faces, key=lambda face: face[0, 3]), poses, strict=True):
        assert degrees_between(found, pose.rotation) < 10
        assert np.linalg.norm(found[:, 3] - pose.translation) < 0.025


@settings(max_examples=12)
@given(st.integers(0, 99), st.integers(-55, 55), st.integers(-20, 20), st.integers(-180, 180))
def test_a_stranger_is_found_however_turned(seed, yaw, pitch, roll):
    upright = head_pose(yaw, pitch)
    pose = upright._replace(rotation=Rotation.from_euler("z", roll, degrees=True) * upright.rotation)
    assert_found(seen([Performer(seed).mesh(pose)]), pose)


def test_a_frame_stored_on_its_side_gives_the_same_pose():
    pose = head_pose(yaw=25, pitch=10, at=(0.04, -0.02, 0.6))
    depth = render([Performer(1).mesh(pose), torso(pose)], wall=1.5, noise=0.001)
    (upright,) = faces_in(depth)
    (sideways,) = faces_in(np.rot90(depth), Camera(CAMERA.fy, CAMERA.fx, CAMERA.cy, CAMERA.cx))
    turned_back = Rotation.from_euler("z", 90, degrees=True).as_matrix() @ sideways
    assert degrees_between(turned_back, Rotation.from_matrix(upright[:, :3] / scale_of(upright))) < 2
    assert turned_back[:, 3] == pytest.approx(upright[:, 3], abs=0.004)


def slab(*corners):
    return Mesh(np.array(corners, float), np.array([[0, 1, 2], [0, 2, 3]]))


@pytest.mark.parametrize(
    "nearer",
    [
        hand((0.1, 0.02, 0.45)),
        slab((-0.5, 0.13, 0.25), (0.5, 0.13, 0.25), (0.5, 0.15, 0.6), (-0.5, 0.15, 0.6)),
        slab((-0.5, -0.4, 0.4), (-0.08, -0.4, 0.4), (-0.08, 0.4, 0.4), (-0.5, 0.4, 0.4)),
        ellipsoid((-0.15, 0, 0.5), (0.07, 0.1, 0.09), 32),
    ],
    ids=["hand", "desk", "wall", "ball"],
)
def test_the_head_is_found_and_not_the_nearest_thing(nearer):
    pose = head_pose(yaw=-15, at=(0, 0, 0.75))
    assert_found(seen([Performer(2).mesh(pose), torso(pose), nearer]), pose)


@pytest.mark.parametrize(
    ("distance", "shape", "focal"), [(0.25, (256, 192), 180), (1.2, (1024, 1024), 505), (2.9, (480, 640), 575)]
)
def test_a_face_is_found_near_and_far_at_any_resolution(distance, shape, focal):
    pose, camera = head_pose(yaw=15, at=(0, 0, distance)), Camera(focal, focal, shape[1] / 2, shape[0] / 2)
    assert_found(seen([Performer(3).mesh(pose), torso(pose)], 3.5, camera=camera, shape=shape), pose)


def test_a_wide_open_mouth_is_a_face():
    pose = head_pose(yaw=20)
    assert_found(seen([Performer(4).mesh(pose, jawOpen=1), torso(pose)]), pose)


@pytest.mark.parametrize("size", [0.78, 1.2])
def test_a_small_or_large_head_is_found_with_its_size(size):
    pose = head_pose(yaw=-20)
    faces = seen([Performer(size=size).mesh(pose)])
    assert_found(faces, pose)
    assert scale_of(faces[0]) == pytest.approx(size, rel=0.04)


def test_detection_does_not_ask_what_flesh_adds_to_the_shapes(monkeypatch):
    monkeypatch.delattr(personal_model, "typical_additions")
    pose, large = head_pose(), personalise(stranger().samples, np.r_[2, stranger().identity[1:]])
    depth = render([Performer(size=1.12).mesh(pose, jawOpen=0.8)])
    assert_found(find_faces(Frame(0, 0.0, depth, MILLIMETRE, CAMERA), large), pose)


def test_two_people_are_found_once_each():
    left, right = head_pose(yaw=10, at=(-0.14, 0, 0.7)), head_pose(yaw=-20, roll=15, at=(0.18, 0, 1.0))
    meshes = [Performer(5).mesh(left), torso(left), Performer(6).mesh(right), torso(right)]
    assert_found(seen(meshes), left, right)


def test_depth_in_metres_gives_the_same_face():
    pose = head_pose()
    assert_found(faces_in(render([Performer(7).mesh(pose)]).astype(np.float32) / 1000, unit=1.0), pose)


@settings(max_examples=12)
@given(st.tuples(*[st.floats(0.06, 0.13)] * 3), st.booleans())
def test_a_ball_is_no_face_even_with_a_nose(radii, has_nose):
    nose = [ellipsoid((0, 0, 0.6 - radii[2]), (0.016, 0.028, 0.022))] * has_nose
    assert seen([ellipsoid((0, 0, 0.6), radii, 40), *nose]) == []


def test_the_back_of_a_head_a_torso_and_a_hand_are_no_face():
    pose = head_pose(yaw=180, at=(0, 0, 0.8))
    assert seen([Performer(8).mesh(pose), torso(pose), hand((0.15, 0, 0.5))]) == []


@pytest.mark.parametrize(
    "depth",
    [
        np.zeros((48, 64)),
        np.full((48, 64), 65535),
        np.full((1, 1), 500),
        np.random.default_rng(0).random((240, 320)) * 900,
    ],
    ids=["holes", "out of range", "one pixel", "noise"],
)
def test_a_frame_of_nothing_has_no_face(depth):
    assert faces_in(depth.astype(np.uint16)) == []
