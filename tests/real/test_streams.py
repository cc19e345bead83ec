"""Packets that real phones sent, against what plain readers find in them."""

import json
import re
import struct

import numpy as np
import pytest
from support.streaming import JAW_OPEN, YAW, disturbed, recorded

from face_dynamics.core.channels import INDEX
from face_dynamics.core.takes.tables.head_pose import to_angles


def sideways(take, left, right):
    return take.weights[take.tracked, INDEX[left]] - take.weights[take.tracked, INDEX[right]]


def assert_sides_agree(take):
    """The mouth goes to the side that smiles, and eyes that watch the phone turn against the head."""
    smile, mouth = sideways(take, "mouthSmileLeft", "mouthSmileRight"), sideways(take, "mouthLeft", "mouthRight")
    yaw, look = to_angles(take.rotations[take.tracked])[:, 0], sideways(take, "eyeLookOutLeft", "eyeLookInLeft")
    assert np.corrcoef(smile, mouth)[0, 1] > 0.5 and np.corrcoef(yaw, look)[0, 1] < -0.4


def test_live_link_face_is_recorded_exactly_through_junk_repeats_and_reordering(shared, tmp_path):
    packets = list(map(bytes.fromhex, (shared / "data/streams/live_link_face.hex").read_text().split()))
    take = recorded("live_link_face", disturbed(packets), tmp_path / "a")
    times = np.array([sum(struct.unpack_from(">if", packet, 51)) / 60 for packet in packets])
    rows = np.array([np.frombuffer(packet[68:], ">f4") for packet in packets if len(packet) > 67])
    assert take.times == pytest.approx(times - times[0], abs=1e-9) and (~take.tracked).sum() == 7
    np.testing.assert_array_equal(np.sort(take.weights[take.tracked]), np.sort(rows[:, :52]))
    np.testing.assert_array_equal(take.weights[take.tracked, INDEX["jawOpen"]], rows[:, JAW_OPEN])
    np.testing.assert_allclose(to_angles(take.rotations[take.tracked]), rows[:, YAW : YAW + 3], atol=1e-9)
    assert_sides_agree(take)


def test_ifacialmocap_is_recorded_exactly_through_junk_and_repeats(shared, tmp_path):
    lines = list(dict.fromkeys((shared / "data/streams/ifacialmocap.txt").read_bytes().split()))
    take = recorded("ifacialmocap", disturbed(lines, reorder=False), tmp_path / "a")
    take = take.rows(np.r_[True, np.diff(take.rotations, axis=0).any(axis=1)])  # A slow repeat is a held pose.
    for channel, column in INDEX.items():
        name = re.sub(r"(?<!jaw)(?<!mouth)(L)eft$|(?<!jaw)(?<!mouth)(R)ight$", r"_\1\2", channel)
        sent = [int(re.search(rf"\|{name}-(\d+)".encode(), line)[1]) / 100 for line in lines]
        assert take.weights[:, column] == pytest.approx(sent, abs=1e-7)
    assert_sides_agree(take)


def test_vtube_studio_is_recorded_exactly_through_junk_and_repeats(shared, tmp_path):
    packet = (shared / "data/streams/vtube_studio.json").read_bytes()
    take = recorded("vtube_studio", disturbed([packet]), tmp_path / "a")
    for shape in json.loads(packet)["BlendShapes"]:
        assert take.weights[:, INDEX[shape["k"][0].lower() + shape["k"][1:]]] == pytest.approx(shape["v"], abs=1e-7)
    assert to_angles(take.rotations)[0, 0] * sideways(take, "eyeLookOutLeft", "eyeLookInLeft")[0] < 0
