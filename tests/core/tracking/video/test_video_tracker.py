from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation
from support.filming import landmarker_or_skip, portrait, scene, write_video

from face_dynamics import cli
from face_dynamics.core.channels import INDEX
from face_dynamics.core.footage.footage import Footage, Picture
from face_dynamics.core.footage.options import VideoOptions
from face_dynamics.core.model.face_model import load_model
from face_dynamics.core.takes.formats import read_take
from face_dynamics.core.tracking.result import NoFace, poses_of
from face_dynamics.core.tracking.video.causal import CausalTracker
from face_dynamics.core.tracking.video.tracker import track_video

MOVEMENTS = {"jawOpen": 0.6, "mouthSmile": 0.9, "browInnerUp": 0.9, "eyeBlink": 1, "eyeLookUp": 0.6}


@pytest.fixture(scope="module")
def model():
    landmarker_or_skip()
    return load_model()


def tracked(model, pictures, **options):
    frames = [Picture(index, index / 30, pixels) for index, pixels in enumerate(pictures)]
    footage = Footage("clip", Path("clip"), len(frames), lambda: iter(frames))
    return track_video(footage, model, options=VideoOptions(**options))


def resized(picture, side):
    return np.asarray(Image.fromarray(picture).resize((side, side), Image.Resampling.LANCZOS))


@pytest.fixture(scope="module")
def performance(model):
    """Each movement is held in frames 4 and 5 of its six."""
    pictures = [each for item in MOVEMENTS.items() for each in [portrait()] * 4 + [portrait(**dict([item]))] * 2]
    return tracked(model, [*pictures, portrait(), portrait(yaw=10), portrait(yaw=20), portrait(yaw=20)])


@pytest.mark.parametrize(("slot", "stem"), list(enumerate(MOVEMENTS)))
def test_a_movement_shows_in_its_channel_when_it_is_made(performance, slot, stem):
    weights = performance.take.weights[:, INDEX.get(stem) or INDEX[f"{stem}Left"]]
    assert weights[6 * slot + 4] > 0.4 * MOVEMENTS[stem] and weights[6 * slot + 2] < 0.05


def test_a_blink_shuts_both_eyes_and_the_tongue_stays_empty(performance):
    assert performance.take.weights[22, [INDEX["eyeBlinkLeft"], INDEX["eyeBlinkRight"]]].min() > 0.95
    assert not performance.take.measured[INDEX["tongueOut"]]


@pytest.mark.slow
def test_a_wink_shuts_one_eye(model):
    weights = tracked(model, [portrait()] * 3 + [portrait(eyeBlinkLeft=1)]).take.weights[-1]
    assert weights[INDEX["eyeBlinkLeft"]] > 0.9 and weights[INDEX["eyeBlinkRight"]] < 0.1


@pytest.mark.slow
def test_lips_drawn_back_over_shut_teeth_do_not_open_the_jaw(model):
    weights = tracked(model, [portrait()] * 3 + [portrait(mouthLowerDown=1, mouthUpperUp=0.7)]).take.weights[-1]
    assert weights[INDEX["mouthLowerDownLeft"]] > 0.25 and weights[INDEX["jawOpen"]] < 0.1


def test_the_head_turns_as_it_did(performance):
    ahead, turned = Rotation.from_quat(performance.take.rotations[[1, -1]])
    assert (ahead.inv() * turned).as_rotvec(degrees=True) == pytest.approx([0, 20, 0], abs=3)
    assert poses_of(performance.take, [1])[0, :, :3] == pytest.approx(np.diag([1, -1, -1]), abs=0.15)


def test_a_smile_that_is_held_throughout_is_not_taken_for_the_resting_face(model):
    smiles = [
        tracked(model, [portrait(3, mouthSmile=level)]).take.weights[0, INDEX["mouthSmileLeft"]] for level in (0, 1)
    ]
    assert smiles[0] < 0.1 and smiles[1] > 0.4


@pytest.mark.slow
def test_lips_close_for_one_frame_though_they_are_apart_in_most(model):
    apart = [portrait(jawOpen=0.25)] * 6
    tracking = tracked(model, [*apart, portrait(), *apart])
    mouth = [INDEX[name] for name in ("jawOpen", "mouthClose")]
    opening = tracking.take.weights[:, mouth] @ (1, -1)
    assert opening[6] < 0.01 and opening[2] > 0.12


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [lambda face: face // 8, np.rot90, lambda face: scene((resized(face, 130), 900, 80), size=(1280, 720))],
    ids=["dim", "on its side", "small"],
)
def test_a_face_that_is_hard_to_see_is_tracked(model, change):
    take = tracked(model, [change(portrait())] * 3 + [change(portrait(jawOpen=0.6))]).take
    assert take.posed.all() and take.weights[-1, INDEX["jawOpen"]] > 0.35


@pytest.mark.slow
@pytest.mark.parametrize(("face", "side"), [(None, 1), (1, -1), (2, 1)])
def test_the_largest_face_is_followed_unless_another_is_chosen(model, face, side):
    take = tracked(model, [scene((resized(portrait(3), 170), 20, 70), (portrait(), 250, 40))] * 2, face=face).take
    assert (np.sign(take.translations[:, 0]) == side).all() and "Of 2 faces" in take.notes[0]


@pytest.mark.slow
def test_a_face_that_leaves_is_not_replaced_by_a_bystander_and_is_taken_up_again(model):
    other = (portrait(3), 0, 40)
    both, alone = scene(other, (portrait(), 250, 40)), scene(other)
    take = tracked(model, [both] * 3 + [alone] * 4 + [both] * 14, face=2).take
    assert list(np.flatnonzero(~take.posed)) == [3, 4, 5, 6]
    assert (take.translations[take.posed, 0] > 0).all()


@pytest.mark.slow
def test_after_a_cut_another_person_has_their_own_resting_face(model):
    take = tracked(model, [portrait()] * 14 + [portrait(3)] * 10).take
    assert take.posed.all() and np.nanmax(take.weights[-1]) < 0.15
    assert "from frame 14" in take.notes[0]


@pytest.mark.slow
def test_errors_say_that_there_is_no_face_or_none_of_that_number(model):
    with pytest.raises(NoFace, match="No face was found in clip, in 3 frames"):
        tracked(model, [scene()] * 3)
    with pytest.raises(NoFace, match="no face number 2"):
        tracked(model, [portrait()], face=2)


@pytest.mark.slow
def test_one_picture_at_a_time_gives_weights_at_once(model):
    tracker = CausalTracker(model)
    found = [tracker.advance(each) for each in [portrait()] * 5 + [portrait(jawOpen=0.6), 0 * portrait(), portrait()]]
    assert found[6] is None
    assert [found[index].weights[INDEX["jawOpen"]] for index in (4, 5, 7)] == pytest.approx([0, 0.6, 0], abs=0.2)


@pytest.mark.slow
def test_the_command_writes_a_take_a_preview_and_a_head(model, tmp_path):
    video = write_video(tmp_path / "clip.mp4", [portrait()] * 4 + [portrait(jawOpen=0.6)] * 2)
    take, preview, head = (tmp_path / name for name in ("take.csv", "fit.gif", "head.obj"))
    assert cli.main(list(map(str, ["track", video, "-o", take, "--preview", preview, "--mesh", head]))) == 0
    assert read_take(take).weights[[0, -1], INDEX["jawOpen"]] == pytest.approx([0, 0.6], abs=0.2)
    assert Image.open(preview).n_frames == 6 and head.stat().st_size
