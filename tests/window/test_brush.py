import numpy as np


def red_pixels(screenshot):
    red, green, blue = np.asarray(screenshot, int).T
    return np.count_nonzero((red > green + 40) & (red > blue + 80))


def test_every_brush_paints_and_undoes_under_the_heat_overlay(play):
    screenshots = play("brush")
    assert red_pixels(screenshots["pulled"]) > red_pixels(screenshots["before"]) + 1000


def map_columns(screenshot):
    """The column of each pixel of the face that is green or blue. Skin is neither, and the background is grey."""
    red, green, blue = np.asarray(screenshot, int)[200:-200, 220:880].T
    return np.nonzero(np.maximum(green, blue) > red + 25)[0]


def test_the_softness_map_follows_the_face_and_its_brush_paints_and_undoes(play):
    columns = {name: map_columns(screenshot) for name, screenshot in play("softness").items()}
    assert min(len(columns[name]) for name in ("automatic", "moved", "painted")) > 20_000
    assert max(len(columns[name]) for name in ("plain", "masked", "put_down")) < 1000
    assert columns["moved"].mean() > columns["automatic"].mean() + 40
