import numpy as np


def test_a_smile_is_painted_with_the_mouse_survives_an_undo_and_gains_weight(play):
    play("paint_and_simulate")  # The scenario holds the assertions.


def test_a_stroke_shows_its_force_until_the_brush_is_put_down(play):
    def hot_pixels(image):
        red, green, blue = np.asarray(image, dtype=int).transpose(2, 0, 1)
        return np.count_nonzero((red > 170) & (red - green > 90) & (red - blue > 120))

    screenshots = play("mid_stroke")
    assert hot_pixels(screenshots["mid_stroke"]) > hot_pixels(screenshots["brush_put_down"]) + 500


def test_the_first_scene_of_the_manual_can_be_followed(play):
    play("first_scene")  # The scenario holds the assertions.
