import numpy as np


def blue_pixels(screenshot):
    red, green, blue = np.asarray(screenshot, int).T
    return np.count_nonzero((blue > 240) & (green > 160) & (red < 130))


def test_clicked_landmarks_show_as_markers_and_give_a_head_its_muscles(play):
    screenshots = play("facial_muscles")
    assert blue_pixels(screenshots["picking"]) > blue_pixels(screenshots["added"]) + 40
