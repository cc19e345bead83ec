from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageSequence
from support.depth_scenes import CAMERA, SHAPE, Performer, capture_of, hand, head_pose, render, shipped_model

from face_dynamics.core.geometry.camera import Camera
from face_dynamics.core.geometry.surface import nearest_points
from face_dynamics.core.tracking.preview.animation import LOST, OCCLUDED, VISIBLE, Painter, write_preview
from face_dynamics.core.tracking.preview.closeup import SIDE
from face_dynamics.core.tracking.preview.cloud import gather_cloud
from face_dynamics.core.tracking.tracker import track

COVERED, EMPTY = 10, 11


@pytest.fixture(scope="module")
def depths():
    """The head turns; then a hand covers the right of the picture; then there is only the wall."""
    heads = [[Performer(seed=2).mesh(head_pose(yaw=yaw, at=(0.04, 0, 0.6)))] for yaw in range(-18, 1, 2)]
    return [render(meshes, wall=1.5) for meshes in (*heads, [*heads[-1], hand((0.085, 0.03, 0.44))], [])]


@pytest.fixture(scope="module")
def tracked(depths):
    capture = capture_of(depths, fps=25)
    return capture, track(capture, shipped_model())


def places_of(picture, colour):
    """(P, 2): x and y of the pixels of that colour, between the titles and the timeline."""
    return np.argwhere(np.abs(np.asarray(picture, int)[40:SIDE] - colour).max(axis=2) < 25)[:, ::-1]


def test_points_under_a_hand_are_drawn_as_occluded_and_a_lost_frame_has_none(tracked):
    capture, tracking = tracked
    clear, covered, empty = map(Painter(tracking).paint, list(capture.frames())[COVERED - 1 :])
    visible, occluded = places_of(covered, VISIBLE), places_of(covered, OCCLUDED)
    assert len(occluded) > 500 > 4 * len(places_of(clear, OCCLUDED))
    assert occluded[:, 0].mean() > visible[:, 0].mean() + 20
    assert not len(places_of(empty, VISIBLE))
    assert len(places_of(empty, LOST)) > len(places_of(clear, LOST))


@pytest.mark.slow
@pytest.mark.parametrize("quarters", [1, 2])
def test_a_capture_on_its_side_or_its_head_is_shown_upright(depths, tracked, quarters):
    camera = Camera(CAMERA.fx, CAMERA.fy, *((np.array(SHAPE[:: 1 if quarters == 1 else -1]) - 1) / 2))
    turned = capture_of([np.rot90(depth, quarters).copy() for depth in depths], fps=25, camera=camera)
    pictures = [
        np.asarray(Painter(tracking).paint(next(capture.frames())), float)[:, : 2 * SIDE]
        for capture, tracking in (tracked, (turned, track(turned, shipped_model())))
    ]
    assert np.abs(pictures[0] - pictures[1]).mean() < 2


def test_a_gif_has_the_pictures_colours_and_the_captures_speed(tracked, tmp_path):
    capture, tracking = tracked
    write_preview(capture, tracking, tmp_path / "fit.GIF")
    with Image.open(tmp_path / "fit.GIF") as gif:
        frames = [
            (np.asarray(frame.convert("RGB"), int), frame.info["duration"]) for frame in ImageSequence.Iterator(gif)
        ]
    assert [duration for _, duration in frames[:-1]] == [40] * EMPTY
    assert np.abs(frames[COVERED][0] - Painter(tracking).paint(list(capture.frames())[COVERED])).mean() < 2


@pytest.mark.parametrize("most", [4000, 30_000])
def test_the_cloud_is_bounded_lies_on_the_head_and_spans_only_tracked_frames(tracked, most):
    capture, tracking = tracked
    cloud = gather_cloud(capture, tracking.take, most=most)
    assert most / 2 < len(cloud.points) <= most
    assert np.median(nearest_points(tracking.head.points, cloud.points, 1)[0]) < 0.005
    spans = np.unique(cloud.spans, axis=0)
    shown = [((spans[:, 0] <= time) & (time < spans[:, 1])).sum() for time in tracking.take.times]
    assert shown == [1] * EMPTY + [0]


def test_a_head_beyond_the_images_edge_is_still_drawn(tracked):
    capture, tracking = tracked
    away = replace(tracking, take=replace(tracking.take, translations=np.add(tracking.take.translations, (3, 0, 0))))
    assert not len(places_of(Painter(away).paint(next(capture.frames())), VISIBLE))
