"""Small depth captures on disk, for the tests of the commands and operators that track."""

import json

import numpy as np
from PIL import Image
from support.depth_scenes import CAMERA, SHAPE, Performer, head_pose, render

FRAMES = 40
GONE = range(20, 32)
YAW = 20  # degrees to the performer's left, reached in the last frame before the loss


def write_capture(folder, corrupt=(), intrinsics=True, count=FRAMES):
    """The jaw opens and the head turns from frame 10 to 19; then the performer is `GONE`, and returns at rest."""
    folder.mkdir()
    performer = Performer(seed=4)
    for index in range(count):
        share = 0 if index >= GONE.stop else np.clip((index - 9) / 10, 0, 1)
        meshes = [] if index in GONE else [performer.mesh(head_pose(yaw=YAW * share), jawOpen=0.6 * share)]
        Image.fromarray(render(meshes, wall=1.5, noise=0.0005, seed=index)).save(folder / f"{index:04}.png")
    for index in corrupt:
        (folder / f"{index:04}.png").write_bytes((folder / f"{index:04}.png").read_bytes()[:300])
    if intrinsics:
        matrix = [CAMERA.fx, 0, 0, 0, CAMERA.fy, 0, CAMERA.cx, CAMERA.cy, 1]
        calibration = {"width": SHAPE[1], "height": SHAPE[0], "intrinsic_matrix": matrix}
        (folder / "intrinsics.json").write_text(json.dumps(calibration))
    return folder


def write_mirrored(folder):
    """As a Kinect v2 stores it: the performer stands off the middle, turns to their left, and smiles on that side."""
    folder.mkdir()
    performer = Performer(seed=4)
    for index in range(20):
        share = np.clip((index - 9) / 8, 0, 1)
        pose = head_pose(yaw=YAW * share, at=(0.04, 0, 0.6))
        depth = render([performer.mesh(pose, mouthSmileLeft=share)], wall=1.5, noise=0.0003, seed=index)
        Image.fromarray(depth[:, 20:][:, ::-1]).save(folder / f"{index:04}.png")
    lens = {"fx": CAMERA.fx, "fy": CAMERA.fy, "cx": SHAPE[1] - 1 - CAMERA.cx, "cy": CAMERA.cy}
    (folder / "intrinsics.json").write_text(json.dumps({"width": SHAPE[1] - 20, "height": SHAPE[0], **lens}))
    return folder
