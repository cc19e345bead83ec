import shutil

import bpy
import numpy as np
import pytest
from support.sample_video import COUNT, LANDMARKER

from face_dynamics.cli import main
from face_dynamics.core.takes.formats import read_take
from face_dynamics.face_dynamics_addon import demo
from face_dynamics.face_dynamics_addon.rendering.studio import camera_sees, set_up_studio
from face_dynamics.face_dynamics_addon.rendering.video import render_video, use_quick_render


def local_points(name):
    mesh = bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return np.array([vertex.co for vertex in mesh.vertices])


@pytest.mark.parametrize("whole", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["abridged", "whole"])
def test_the_demo_films_keyed_against_simulated_and_keeps_other_files(whole, tmp_path, capfd, monkeypatch):
    if not whole:
        capture = shutil.copytree(demo.SAMPLE_CAPTURE, tmp_path / "capture")
        for frame in sorted(capture.glob("*.png"))[12:]:
            frame.unlink()
        monkeypatch.setattr(demo, "SAMPLE_CAPTURE", capture)
        monkeypatch.setattr(demo, "CLOSE_UPS", {})
    folder = tmp_path / "take #1 {é}"
    folder.mkdir()
    (folder / "demo.mp4").write_text("mine")
    assert main(["demo", "-o", str(folder), "--size", "64x40", "--frames", "47-49"]) == 0
    written = ["demo-2.blend", "demo-2.mp4", "demo-2-tracking.csv", "demo-2-tracking.mp4"]
    if LANDMARKER:
        written += ["demo-2-video.csv", "demo-2-video.mp4"]
        assert read_take(folder / "demo-2-video.csv").tracked.sum() == COUNT
    assert {path.name for path in folder.iterdir()} == {*written, "demo.mp4"}
    tracked = read_take(folder / "demo-2-tracking.csv").tracked
    assert tracked.all()
    assert bpy.data.movieclips.load(str(folder / "demo-2-tracking.mp4")).frame_duration == len(tracked)
    assert (folder / "demo.mp4").read_text() == "mine"
    printed = capfd.readouterr()
    assert "Rendering 3/3" in printed.err
    assert ("The sample video was not tracked" in printed.err) == (not LANDMARKER)
    assert printed.out.splitlines() == [f"Wrote {folder / name}" for name in written]

    bpy.ops.wm.open_mainfile(filepath=str(folder / "demo-2.blend"))
    clip = bpy.data.movieclips.load(str(folder / "demo-2.mp4"))
    assert (tuple(clip.size), clip.frame_duration, clip.fps) == ((64, 40), 3, 24)
    apart = {}
    for frame in (1, 25):
        bpy.context.scene.frame_set(frame)
        apart[frame] = np.linalg.norm(local_points("Simulated Face") - local_points("Keyed Face"), axis=1).max()
    assert apart[1] < 0.0003
    assert apart[25] > 0.008
    for name, frame in (("Poke", 80), ("Slap", 114), ("Wind", 160)) if whole else ():
        bpy.context.scene.frame_set(frame)
        face = bpy.data.objects[f"{name} Face"]
        assert camera_sees(bpy.context.scene, np.array(face.matrix_world.translation) + np.array([0, -0.1, 0.1]))
        assert any(key.name.startswith("Touch") and abs(key.value) > 0.3 for key in face.data.shape_keys.key_blocks)


def test_a_file_in_the_folders_place_is_refused(tmp_path, capsys):
    (tmp_path / "notes").write_text("mine")
    assert main(["demo", "-o", str(tmp_path / "notes")]) == 1
    assert "as a folder" in capsys.readouterr().err
    assert (tmp_path / "notes").read_text() == "mine"


def test_frames_outside_the_performance_are_refused(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path / "out"), "--frames", "70-500"]) == 1
    assert "1-170" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_an_interrupted_render_leaves_nothing_behind(scene, tmp_path):
    def interrupt(done):
        raise KeyboardInterrupt

    use_quick_render(scene, (16, 16))
    set_up_studio(scene, np.eye(3))
    with pytest.raises(KeyboardInterrupt):
        render_video(scene, tmp_path / "video.mp4", range(5, 9), interrupt)
    assert not list(tmp_path.iterdir())
    assert scene.frame_current == 1
