import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import av
import bpy
import numpy as np
import pytest
from mathutils import Vector
from PIL import Image
from support import sample_video
from support.sample_video import COUNT, LANDMARKER, VIDEO, needs_landmarker, pictures, shown, write_with_tone

from face_dynamics.core.captures.options import CaptureOptions
from face_dynamics.core.errors import FaceDynamicsError
from face_dynamics.core.takes.formats import read_take
from face_dynamics.core.tracking.exchange import Answer
from face_dynamics.core.tracking.video.landmarker_file import URL, find_landmarker, stored_path
from face_dynamics.face_dynamics_addon.importing import ImportOptions
from face_dynamics.face_dynamics_addon.rendering.farm_copy import save_copy
from face_dynamics.face_dynamics_addon.scene.sounds import mix_down
from face_dynamics.face_dynamics_addon.takes import remove_take, show_take
from face_dynamics.face_dynamics_addon.tracking.applying import Request, apply_tracked, track_request
from face_dynamics.face_dynamics_addon.tracking.landmarker import download_address, keep_landmarker

track_capture = bpy.ops.face_dynamics.track_capture


@pytest.fixture
def no_landmarker(monkeypatch, tmp_path):
    sample_video.hide_landmarker(monkeypatch, tmp_path / "home")


def evaluated(obj, frame):
    bpy.context.scene.frame_set(frame)
    return obj.evaluated_get(bpy.context.evaluated_depsgraph_get())


def played(face, channel, frames):
    return np.array([evaluated(face, frame).data.shape_keys.key_blocks[channel].value for frame in frames])


def pictures_at(name, frames):
    """Blender's numbers of the pictures that a reference image shows. Blender may need two updates to settle on one."""
    obj = bpy.data.objects[name]
    return [evaluated(obj, int(frame)).image_user.frame_current for frame in np.repeat(frames, 2)][1::2]


def as_if_tracked(video):
    take = read_take(VIDEO.with_name("take.csv")).rows(np.arange(121))
    return Answer(video.stem, take, video, None, None, video)


@needs_landmarker
@pytest.mark.slow
def test_a_video_plays_on_the_rig_with_its_fitted_head_and_undoes_in_one_step(face):
    bpy.ops.ed.undo_push(message="Before")
    before = set(bpy.data.objects.keys())
    assert track_capture("EXEC_DEFAULT", True, filepath=str(VIDEO), add_head=True) == {"FINISHED"}
    for obj in (face, bpy.data.objects["video Head"]):
        for channel in ("mouthSmileLeft", "eyeBlinkLeft"):
            assert np.corrcoef(played(obj, channel, range(1, COUNT + 1, 2)), shown(channel)[::2])[0, 1] > 0.7
    assert pictures_at("video Footage", (1, 30)) == [1, 30]
    bpy.ops.ed.undo()
    assert set(bpy.data.objects.keys()) == before
    assert not bpy.context.view_layer.objects.active.face_dynamics_takes.takes


@needs_landmarker
@pytest.mark.slow
def test_a_sequence_of_two_people_follows_the_chosen_one(face, tmp_path):
    frames = pictures()[::4]
    for number, frame in enumerate(frames, start=101):
        Image.fromarray(np.hstack([frames[0], frame])).save(tmp_path / f"shot2_{number}.png")
    ranges = []
    for performer in (1, 2):
        track_capture(filepath=str(tmp_path / "shot2_105.png"), fps=24, performer=performer, add_footage=performer == 2)
        ranges.append(np.ptp(played(face, "mouthSmileLeft", range(1, len(frames)))))
    assert ranges[0] < 0.1 and ranges[1] > 0.3
    assert pictures_at(f"{tmp_path.name} Footage", (1, 7)) == [101, 107]


def test_the_footage_stands_beside_the_face_and_keeps_time_at_another_rate(face, scene):
    scene.render.fps = 48
    for start in (1, 101):
        apply_tracked(face, scene, as_if_tracked(VIDEO), ImportOptions(start_frame=start, audio=False), reference=True)
    assert pictures_at("video Footage.001", (1, 101, 103, 149, 105, 500)) == [1, 1, 2, 25, 3, 49]
    earlier, footage = bpy.data.objects["video Footage"], bpy.data.objects["video Footage.001"]
    assert earlier.hide_viewport and not footage.hide_viewport and footage.hide_render
    assert footage.location.x < min((face.matrix_world @ Vector(corner)).x for corner in face.bound_box)


def test_the_footage_shows_with_its_take_and_is_deleted_with_it(face, scene):
    apply_tracked(face, scene, as_if_tracked(VIDEO), ImportOptions(audio=False), reference=True)
    face.name, footage = "Renamed", bpy.data.objects["video Footage"]
    show_take(face, scene, "")
    assert not footage.visible_get()
    show_take(face, scene, "video")
    assert footage.visible_get()
    remove_take(face, scene, "video")
    assert "video Footage" not in bpy.data.objects and VIDEO.name not in bpy.data.images


def test_a_copy_for_a_render_farm_does_not_link_to_the_footage(face, scene, tmp_path):
    apply_tracked(face, scene, as_if_tracked(VIDEO), ImportOptions(audio=False), reference=True)
    save_copy(scene, tmp_path / "farm.blend", tmp_path, ())
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "farm.blend"))
    assert not [path for path in bpy.utils.blend_paths() if VIDEO.name in path]


def test_footage_that_blender_cannot_play_costs_only_the_reference(face, scene, tmp_path):
    (tmp_path / "odd.mp4").write_text("no video")
    summary = apply_tracked(face, scene, as_if_tracked(tmp_path / "odd.mp4"), ImportOptions(audio=False), True)
    assert "cannot play odd.mp4" in summary.notes[-1]
    assert len(face.face_dynamics_takes.takes) == 1 and "odd.mp4" not in bpy.data.images


@pytest.mark.skipif(not bpy.app.build_options.audaspace, reason="this Blender has no audio")
def test_a_videos_sound_plays_and_its_pictures_are_never_packed(face, scene, tmp_path):
    video = write_with_tone(tmp_path / "talk.mp4", pictures(24))
    apply_tracked(face, scene, as_if_tracked(video), ImportOptions(), reference=True)
    bpy.ops.file.pack_all()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"), copy=True, compress=False)
    content = video.read_bytes()
    assert content[len(content) // 2 :][:64] not in (tmp_path / "saved.blend").read_bytes()
    assert mix_down(scene, 1, 12, tmp_path / "heard.flac")
    with av.open(str(tmp_path / "heard.flac")) as heard:
        assert max(np.abs(frame.to_ndarray()).max() for frame in heard.decode()) > 5000


def test_offline_nothing_is_downloaded_and_the_error_names_the_file_and_its_place(face, no_landmarker):
    assert not bpy.app.online_access
    with pytest.raises(RuntimeError, match="Allow Online Access") as error:
        track_capture(filepath=str(VIDEO), download_landmarker=True)
    assert URL in str(error.value) and str(stored_path()) in str(error.value)
    assert not face.face_dynamics_takes.takes and not stored_path().parent.exists()


def test_online_the_download_is_allowed_unless_a_file_is_named(no_landmarker):
    system = bpy.context.preferences.system
    system.use_online_access = True
    try:
        assert (download_address(None), download_address(VIDEO)) == (URL, None)
    finally:
        system.use_online_access = False


@pytest.mark.slow
def test_without_the_model_a_script_is_told_how_to_get_it(face, no_landmarker):
    with pytest.raises(RuntimeError, match=r"face_landmarker\.task"):
        track_capture(filepath=str(VIDEO))
    assert not stored_path().parent.exists()


@needs_landmarker
def test_a_named_model_is_kept_and_another_file_is_not(no_landmarker):
    with pytest.raises(FaceDynamicsError, match="is not Google's"):
        keep_landmarker(VIDEO)
    assert not stored_path().exists()
    keep_landmarker(LANDMARKER)
    assert find_landmarker().read_bytes() == LANDMARKER.read_bytes()


@needs_landmarker
@pytest.mark.slow
def test_the_tracking_process_downloads_the_model_and_goes_on(no_landmarker, monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Image.fromarray(pictures(1)[0]).save(tmp_path / "still.jpg")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=LANDMARKER.parent)) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/{LANDMARKER.name}"
        tracked = track_request(Request(tmp_path / "still.jpg", CaptureOptions(), download=address), lambda *_: None)
    assert tracked.take.tracked.all()
    assert stored_path().read_bytes() == LANDMARKER.read_bytes()
