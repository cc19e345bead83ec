import shutil

from PIL import ImageChops
from support.sample_video import LANDMARKER, needs_landmarker


@needs_landmarker
def test_a_dropped_video_asks_for_the_model_and_plays_beside_the_character(play, monkeypatch, tmp_path):
    model = shutil.copy(LANDMARKER, tmp_path)  # A confined Blender may not see the original.
    monkeypatch.setenv("FACE_DYNAMICS_LANDMARKER", model)
    screenshots = play("track_video")
    for first, second in (("dialog", "offline"), ("frame_1", "frame_45")):
        assert ImageChops.difference(screenshots[first], screenshots[second]).getbbox()
