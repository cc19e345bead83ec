"""Render samples/capture, three seconds of depth, and write what it shows as samples/capture_truth.csv."""

import json
import sys
from functools import partial
from pathlib import Path

import build_sample_take
import numpy as np
from PIL import Image

from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.geometry.camera import Camera
from face_dynamics.core.takes.formats import write_take
from face_dynamics.core.takes.take import Take

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from support.depth_scenes import Performer, hand, head_pose, render, torso  # noqa: E402

TIMES = np.arange(90) / 30
SHAPE, CAMERA = (240, 240), Camera(fx=330.0, fy=330.0, cx=119.5, cy=119.5)
NOISE, WALL = 0.0006, 1.3  # metres
PERFORMER = {"seed": 5, "size": 1.02}

# By seconds. Degrees: to the performer's left, up, and to the right shoulder.
YAW = {0: 0, 0.15: 0, 0.7: 26, 1.3: -18, 1.9: -3, 3: 4}
PITCH = {0: 0, 0.6: 7, 1.2: -4, 1.8: 3, 2.4: -3, 3: 0}
ROLL = {0: 0, 0.7: -4, 1.5: 6, 2.3: -2, 3: 0}
EXPRESSIONS = {
    ("jawOpen",): {0.3: 0, 0.6: 0.65, 0.85: 0.1, 1.05: 0.45, 1.3: 0, 2.5: 0, 2.7: 0.35, 2.95: 0},
    ("browInnerUp", "browOuterUp"): {0.25: 0, 0.5: 0.9, 0.85: 0.8, 1.15: 0},
    ("mouthSmile",): {1.25: 0, 1.55: 0.85, 2.1: 0.8, 2.5: 0},
    ("cheekSquint",): {1.25: 0, 1.55: 0.4, 2.1: 0.4, 2.5: 0},
    ("eyeBlink",): {1.15: 0, 1.23: 1, 1.27: 1, 1.42: 0},
}
HAND = {1.7: -0.26, 2.2: -0.02, 2.7: 0.26}  # metres across the picture

curve = partial(build_sample_take.curve, at=TIMES)


def main():
    weights = np.zeros((len(TIMES), len(CHANNELS)))
    for stems, keys in EXPRESSIONS.items():
        weights[:, [channel.startswith(stems) for channel in CHANNELS]] = curve(keys).clip(0, 1)[:, None]
    poses = [
        head_pose(yaw, pitch, roll, at=(0.0008 * yaw, 0.005, 0.55 + 0.001 * pitch))
        for yaw, pitch, roll in zip(curve(YAW), curve(PITCH), curve(ROLL), strict=True)
    ]

    folder, performer = ROOT / "samples" / "capture", Performer(**PERFORMER)
    folder.mkdir(exist_ok=True)
    for index, (pose, expression, across) in enumerate(zip(poses, weights, curve(HAND), strict=True)):
        meshes = [performer.mesh(pose, expression), torso(pose), hand((across, 0.11, 0.39))]
        depth = render(meshes, WALL, NOISE, seed=index, camera=CAMERA, shape=SHAPE)
        Image.fromarray(depth).save(folder / f"{index:04}.png", optimize=True)
    matrix = [CAMERA.fx, 0, 0, 0, CAMERA.fy, 0, CAMERA.cx, CAMERA.cy, 1]  # Open3D's layout, by columns
    intrinsics = {"width": SHAPE[1], "height": SHAPE[0], "intrinsic_matrix": matrix, "depth_scale": 1000, "fps": 30}
    (folder / "intrinsics.json").write_text(json.dumps(intrinsics) + "\n")

    rotations = np.array([pose.rotation.as_quat() for pose in poses])
    truth = Take(TIMES, weights, rotations, np.array([pose.translation for pose in poses]))
    write_take(truth, folder.with_name("capture_truth.csv"))


if __name__ == "__main__":
    main()
