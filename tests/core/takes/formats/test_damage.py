"""However a file is damaged, it gives a sound take or our own error."""

import json
import random
import time

import numpy as np
import pytest
from support.damaging import damaged

from face_dynamics.core.channels import CHANNELS
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.takes.formats import catalogue, read_take
from face_dynamics.core.takes.options import TakeUnits
from face_dynamics.core.takes.tables.table import MATRIX

FRAME = {"b": [{"categoryName": "jawOpen", "score": 0.5}], "matrix": np.eye(4).tolist(), "has_face": True}
TURN = {"x": 0, "y": 0.1, "z": 0, "w": 1}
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
    "".join(json.dumps({"time": row / 30, "jawOpen": 0.1, "headRotation": TURN}) + "\n" for row in range(3)),
    "timestamp_ms,_neutral,jawOpen," + ",".join(MATRIX) + "\n0,0.1,0.2,1,0,0,0,0,1,0,0,0,0,1,-40,0,0,0,1\n",
    "frame,AU12,Pitch,_neutral,jawOpen\n0,0.1,3,0.1,0.2\n1,0.2,3,0.1,0.3\n",
    "Timecode,BlendShapeCount,JawOpen\n00:00:00:23.023,51,0.1\n00:00:01:00.024,51,0.2\n00:00:01:01.025,0\n",
    "frame_idx,frame_time_in_ms,au_1,au_7,au_1_intensity\n0,0,1,0,2.5\n1,0.04,1,1,3\n",
    "time,jawDrop,jawDropLipTowards,mouthLipsTogetherUL,LipSuckLB\n0,0.1,0.2,0.3,0.4\n0.1,0.1,0.2,0.3,0.4\n",
    "Title\nTime\tjawOpen\tHeadYaw\tHeadPitch\tHeadRoll\n00:01.5\t25%\t10\t0\t0\n00:01.6\t50%\t20\t0\t0\n",
]


def test_the_seeds_reach_every_reader_and_the_take_names_it(tmp_path):
    path, reached = tmp_path / "take", set()
    for text in SEEDS:
        path.write_text(text)
        reached.add(read_take(path, 30, units=TakeUnits("degrees", 1)).source_format)
    assert reached == set(catalogue.FORMATS)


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


def frames_with_different_channels():
    chance = random.Random(0)
    return json.dumps([dict.fromkeys(["jawOpen", *chance.sample(CHANNELS, 8)], 0.5) for _ in range(40_000)])


@pytest.mark.slow
@pytest.mark.parametrize(
    "content",
    [
        lambda: "jawOpen," + "a_" * 60_000 + "\n0.5,0\n",
        lambda: json.dumps([{"jawOpen": 0.5, "a_" * 400_000: 1}]),
        lambda: "#," * 200_000 + "\njawOpen\n0.5\n",
        frames_with_different_channels,
    ],
    ids=["long column name", "long key", "long comment", "sparse frames"],
)
def test_time_does_not_grow_as_the_square_of_the_size(tmp_path, content):
    (tmp_path / "take").write_text(content())
    start = time.thread_time()
    take = read_take(tmp_path / "take", 30)
    assert time.thread_time() - start < 5
    assert (take.weights[:, CHANNELS.index("jawOpen")] == 0.5).all()


def test_notes_are_printable_whatever_the_names(tmp_path):
    (tmp_path / "take").write_text(json.dumps({"names": ["jawOpen", "\ud800\0" * 500], "weights": [[0, 0]]}))
    (note,) = read_take(tmp_path / "take").notes
    assert note.isprintable() and len(note) < 300
