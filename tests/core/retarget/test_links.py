import json
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.damaging import damaged

from face_dynamics.core.channels import CHANNELS, INDEX
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.retarget import presets
from face_dynamics.core.retarget.links import Link, merge_edits, mix, unmix
from face_dynamics.core.retarget.matching import match_meshes, match_names
from face_dynamics.core.retarget.schemes import ROWS

LINKS = st.lists(
    st.builds(Link, st.sampled_from(CHANNELS[:4]), st.sampled_from(['a"', "あ", "c\\"]), st.sampled_from([-1, 0.5, 1])),
    unique_by=lambda link: link.ends,
)
SEEDED = settings(derandomize=True, max_examples=40, deadline=None)


def sample(**values):
    return np.array([[values.get(name, np.nan) for name in CHANNELS]])


def pairs(links):
    return {(link.channel, link.target) for link in links}


def test_every_row_of_every_scheme_names_a_channel():
    assert {row.channel for row in ROWS} == set(CHANNELS)


def test_an_unmeasured_channel_adds_nothing_unless_it_is_one_side_of_an_average():
    assert mix({"jawLeft": 1, "jawRight": -1}, sample(jawRight=0.2)) == pytest.approx(-0.2)
    assert mix({"eyeBlinkLeft": 0.5, "eyeBlinkRight": 0.5}, sample(eyeBlinkLeft=1)) == 1
    assert np.isnan(mix({"jawLeft": 1, "jawRight": -1}, sample(jawOpen=1)))


def test_a_two_way_slider_reads_back_as_one_side_at_a_time():
    weights = unmix([({"jawLeft": 1, "jawRight": -1}, np.array([0.5, -0.25]))], 2)
    assert weights[:, [INDEX["jawLeft"], INDEX["jawRight"]]].tolist() == [[0.5, 0], [0, 0.25]]
    assert np.isnan(weights).sum() == 100


def test_combinations_and_correctives_are_not_taken_for_channels():
    assert not match_names(["jawOpen_mouthClose", "corrective_Eye_Blink_L", "Fcl_HA_A", "Body_Smile"])


def test_a_later_mesh_may_use_another_scheme_but_never_doubles_a_movement():
    meshes = [["jawOpen", "Fcl_MTH_A"], ["Jaw_Open"], ["Fcl_MTH_A"], ["jawOpen", "あ"]]
    assert pairs(match_meshes(meshes, lambda _: True)) == {("jawOpen", "jawOpen"), ("jawOpen", "Jaw_Open")}


def test_a_words_last_letter_is_not_taken_for_a_side():
    assert not match_names(["CheekRaiser"])


def test_vrm_presets_map():
    found = pairs(match_names(["A", "Blink", "Blink_L", "Blink_R"]))
    assert found == {("jawOpen", "A"), ("eyeBlinkLeft", "Blink_L"), ("eyeBlinkRight", "Blink_R")}


@SEEDED
@given(LINKS, LINKS)
def test_an_unedited_list_becomes_the_new_automatic_one_and_edits_outlast_an_unchanged_rig(first, second):
    assert set(merge_edits(first, first, second)) == set(second)
    assert merge_edits(first, second, second) == first


@SEEDED
@given(LINKS)
def test_links_survive_json(links):
    assert presets.from_json(presets.to_json(links), "test") == links


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3}, "newer"),
        ({"format": "other"}, "not a mapping preset"),
        ({"links": [3]}, "Link 1 of"),
        ({"links": [{"channel": "grin", "target": "a"}]}, "grin"),
        ({"links": [{"channel": "jawOpen", "target": 3}]}, "plain text"),
        ({"links": [{"channel": "jawOpen", "target": "a", "weight": float("nan")}]}, "weight"),
        ({"links": [{"channel": "jawOpen", "target": "a", "kind": "LAMP"}]}, "LAMP"),
    ],
)
def test_a_bad_preset_names_its_fault(change, cause):
    with pytest.raises(FaceDynamicsError, match=cause):
        presets.from_json(json.dumps(json.loads(presets.to_json([])) | change), "test.json")


def test_a_damaged_preset_gives_links_or_our_error(tmp_path):
    text = presets.to_json([Link("jawOpen", "Gape", 0.8), Link("eyeBlinkLeft", "blink", 1, "PROPERTY", "eye.L")])
    chance, path, links = random.Random(0), tmp_path / "preset", []
    for _ in range(1000):
        path.write_bytes(damaged(text, chance).encode())
        try:
            links += presets.read_preset(path)
        except FaceDynamicsError as error:
            assert "preset" in str(error)
    assert links and presets.from_json(presets.to_json(links), "test") == links
