import numpy as np
from PIL import ImageChops


def test_every_panel_draws_in_each_of_its_states(play):
    screenshots = play("sidebar")
    assert ImageChops.difference(screenshots["no_muscles"], screenshots["unfolded"]).getbbox()


def test_what_is_out_of_date_is_shown_in_red(play):
    def red_pixels(picture):
        red, green, _ = np.array(picture.convert("RGB"), int).T
        return np.count_nonzero(red > green + 80)

    screenshots = play("out_of_date")
    assert red_pixels(screenshots["stale"]) > red_pixels(screenshots["current"]) + 100
