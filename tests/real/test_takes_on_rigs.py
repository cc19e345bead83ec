"""Every real take plays on every real rig."""

import bpy
import numpy as np
import pytest
from support.rigs import RIGS, load_rig, world_points

from face_dynamics.core.channels import INDEX
from face_dynamics.core.takes.formats import read_take

UNTIMED = {"pyfeat.csv", "openface_resaved.csv", "livelink_stream_decoded.csv"}

pytestmark = pytest.mark.usefixtures("registered")


@pytest.mark.parametrize("name", RIGS)
def test_every_take_plays_and_leaves_no_trace(shared, name):
    rig = load_rig(shared, name)
    scene = bpy.context.scene
    fps = scene.render.fps / scene.render.fps_base
    paths = sorted((shared / "data" / "takes").iterdir())
    assert paths
    for path in paths:
        rate = 30 if path.name in UNTIMED else 0
        take = read_take(path, rate or None)
        row = np.nansum(take.weights, axis=1).argmax()
        frame = scene.frame_start + take.times[row] * fps
        scene.frame_set(int(frame), subframe=frame % 1)
        still = world_points(rig.face)

        bpy.ops.face_dynamics.import_take(filepath=str(path), fps=rate, regions={"BROWS", "EYES", "CHEEKS", "MOUTH"})
        assert np.abs(world_points(rig.face) - still).max() > 0.01 * rig.mouth_width, path.name
        assert scene.frame_end >= scene.frame_start + take.times[-1] * fps - 1e-3
        if not np.isnan(blink := take.weights[row, INDEX["eyeBlinkLeft"]]) and name != "vroid":
            assert rig.face.data.shape_keys.key_blocks[rig.blink].value == pytest.approx(max(blink, 0), abs=0.01)

        bpy.ops.face_dynamics.remove_take(take=path.stem)
        if take.posed.any():
            bpy.ops.face_dynamics.import_take(filepath=str(path), fps=rate)
            assert np.isfinite(world_points(rig.face)).all()
            bpy.ops.face_dynamics.remove_take(take=path.stem)
        assert np.abs(world_points(rig.face) - still).max() < 1e-4 * rig.mouth_width, path.name
