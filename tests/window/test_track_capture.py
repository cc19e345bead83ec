import psutil
from PIL import ImageChops

STATUS_BAR = (0, 975, 500, 1000)


def test_tracking_shows_progress_cancels_on_esc_and_survives_what_the_user_does(play):
    screenshots = play("track_capture")
    early, later = (screenshots[name].crop(STATUS_BAR) for name in ("early", "later"))
    assert ImageChops.difference(early, later).getbbox()
    assert ImageChops.difference(screenshots["question"], screenshots["dialog"]).getbbox()


def test_quitting_ends_the_tracking_process(play, tmp_path):
    play("quit_while_tracking")
    assert not psutil.pid_exists(int((tmp_path / "tracker.pid").read_text()))
