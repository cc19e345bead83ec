"""However a file is damaged, it gives a sound take or our own error."""

import json
import random

import numpy as np
import pytest

from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.takes.formats import read_take

FRAME = {"b": [{"categoryName": "jawOpen", "score": 0.5}], "matrix": np.eye(4).tolist(), "has_face": True}
SEEDS = [
    "# Face Dynamics take 1\ntime,tracked,tx,ty,tz,qx,qy,qz,qw,jawOpen\n0,1,0,0,1,1,0,0,0,0.5\n0.1,0,,,,,,,,\n",
    "Timecode,BlendShapeCount,JawRight,JawLeft,HeadYaw,HeadPitch,HeadRoll\n"
    + "".join(f"01:02:{code}.500,61,0.1,0.2,0.1,0,0\n" for code in ("03:58", "03:59", "04:00")),
    "info,x\nbs,jawOpen\nk,0,1,2,3,4,5,6,0,0,0,0,0.5\nk,33,1,2,3,4,5,6,0,0,0,0,0.5\n",
    "face_id, timestamp, success, pose_Rx, pose_Ry, pose_Rz, AU12_r, gaze_0_x, gaze_0_y, gaze_0_z, gaze_1_x, gaze_1_y, "
    "gaze_1_z\n0, 0, 1, 0.1, 0, 0, 2, 0, 0, -1, 0, 0, -1\n0, 0.04, 1, 0.1, 0, 0, 2, 0, 0, -1, 0, 0, -1\n",
    "AU01;AU12;frame\n0,1;0,2;0\n0,3;0,4;2\n",
    json.dumps({"exportFps": 30, "facsNames": ["jawOpen", "mouthClose"], "weightMat": [[0.1, 0], [0.2, 1]]}),
    json.dumps({"names": ["jawOpen"], "frames": [{"weights": [0.1], "time": 0}, {"weights": [0], "time": 0.1}]}),
    json.dumps([{"timestamp": 0, **FRAME}, {"timestamp": 33, **FRAME}]),
]
SPLINTERS = [*',;:"\n\r\t -.#[]{}0\0é', "", "nan", "inf", "1e999", "1e-320", "9" * 25, "null", "[]", "{}", "true", "%"]


def damaged(text, chance):
    for _ in range(chance.randint(1, 3)):
        start, other = chance.randrange(len(text) + 1), chance.randrange(len(text) + 1)
        piece = chance.choice([chance.choice(SPLINTERS)] * 3 + [text[other : other + 12]])
        text = text[:start] + piece + text[start + chance.choice([0, 0, 1, 1, 3, 10, len(text)]) :]
    return text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(len(SEEDS)))
def test_a_damaged_file_gives_a_take_or_our_error(tmp_path, seed):
    chance, path, takes = random.Random(seed), tmp_path / "take", 0
    for _ in range(300):
        path.write_bytes(damaged(SEEDS[seed], chance).encode())
        try:
            take = read_take(path, 30)
        except FaceDynamicsError as error:
            assert str(error).startswith("take")
            continue
        takes += 1
        assert take.times[0] == 0 and (np.diff(take.times) > 0).all()
        assert not any(np.isinf(part).any() for part in (take.times, take.weights, take.translations))
        assert np.allclose(np.linalg.norm(take.rotations[take.posed], axis=1), 1)
    assert takes
