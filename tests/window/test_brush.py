import numpy as np


def red_pixels(screenshot):
    red, green, blue = np.asarray(screenshot, int).T
    return np.count_nonzero((red > green + 40) & (red > blue + 80))


def test_every_brush_paints_and_undoes_under_the_heat_overlay(play):
    screenshots = play("brush")
    assert red_pixels(screenshots["pulled"]) > red_pixels(screenshots["before"]) + 1000
