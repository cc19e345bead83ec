"""Real recordings that have both colour and depth."""

from dataclasses import replace

import numpy as np
import pytest
from support.depth_scenes import shipped_model

from face_dynamics.core.captures.options import CaptureOptions
from face_dynamics.core.captures.readers import open_capture
from face_dynamics.core.channels import INDEX
from face_dynamics.core.footage.options import VideoOptions
from face_dynamics.core.tracking.any_input import track_input

pytestmark = pytest.mark.once
KINECT = CaptureOptions(sensor="kinect")


@pytest.fixture(scope="module")
def tracked(shared):
    options = VideoOptions(landmarker=shared / "data/face_landmarker.task")

    def tracked(name, change=lambda pixels: pixels):
        capture = open_capture(shared / "data/rgbd" / name, KINECT)
        pictures = [replace(each, pixels=np.ascontiguousarray(change(each.pixels))) for each in capture.colour()]
        return track_input(replace(capture, colour=lambda: iter(pictures)), shipped_model(), options=options).take

    return tracked


@pytest.mark.parametrize("name", ["miracl_05_01", "miracl_10_01", "biwi_01"])
def test_colour_gives_the_eyes_in_every_frame(tracked, name):
    take = tracked(name)
    assert np.isfinite(take.weights[:, [INDEX["eyeBlinkLeft"], INDEX["eyeLookInLeft"]]]).all()


def test_colour_may_lie_on_its_side_and_have_another_lens(tracked):
    plain, turned = tracked("miracl_05_01"), tracked("miracl_05_01", lambda pixels: np.rot90(pixels[60:-60, 80:-80]))
    assert np.nanmax(np.abs(turned.weights - plain.weights).mean(axis=0)) < 0.15
    assert np.isfinite(turned.weights[:, INDEX["eyeBlinkLeft"]]).all()


def test_a_larger_face_beside_the_performer_is_passed_over(tracked, shared):
    other = next(open_capture(shared / "data/rgbd/miracl_10_01", KINECT).colour()).pixels
    other = other.repeat(2, axis=0).repeat(2, axis=1)[240:720, 440:840]
    beside = tracked("miracl_05_01", lambda pixels: np.hstack([other, pixels, 0 * other]))
    assert np.nanmax(np.abs(beside.weights - tracked("miracl_05_01").weights).mean(axis=0)) < 0.15
    assert np.isfinite(beside.weights[:, INDEX["eyeBlinkLeft"]]).all()
    alone = tracked("miracl_05_01", lambda pixels: np.hstack([other, 0 * pixels, 0 * other]))
    assert np.isnan(alone.weights[:, INDEX["eyeBlinkLeft"]]).all()
    assert "does not show the face" in alone.notes[0]


@pytest.mark.parametrize(
    ("name", "shape"),
    [("azure_kinect/recording.mkv", (720, 1280, 3)), ("realsense/single_depth_color_640x480.bag", (480, 640, 3))],
)
def test_real_recordings_give_their_colour(shared, name, shape):
    first = next(open_capture(shared / "data/depth" / name).colour())
    assert first.pixels.shape == shape
    assert first.pixels.std() > 10
