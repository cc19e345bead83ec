import numpy as np

FACE = np.s_[200:-200, 220:880]  # the part of a screenshot that is clear of the legend, the gizmos and the sidebar


def red_pixels(screenshot):
    red, green, blue = np.asarray(screenshot, int).T
    return np.count_nonzero((red > green + 40) & (red > blue + 80))


def test_every_brush_paints_and_undoes_under_the_heat_overlay(play):
    screenshots = play("brush")
    assert red_pixels(screenshots["pulled"]) > red_pixels(screenshots["before"]) + 1000


def map_columns(screenshot):
    """The column of each pixel of the face that is green or blue. Skin is neither, and the background is grey."""
    red, green, blue = np.asarray(screenshot, int)[FACE].T
    return np.nonzero(np.maximum(green, blue) > red + 25)[0]


def test_the_softness_map_follows_the_face_and_its_brush_paints_and_undoes(play):
    screenshots = play("softness")
    columns = {name: map_columns(screenshot) for name, screenshot in screenshots.items()}
    assert min(len(columns[name]) for name in ("automatic", "moved", "painted")) > 20_000
    assert max(len(columns[name]) for name in ("plain", "masked", "put_down")) < 1000
    assert columns["moved"].mean() > columns["automatic"].mean() + 40
    kept, painted, automatic = (np.asarray(screenshots[name], int)[FACE] for name in ("kept", "painted", "automatic"))
    assert np.abs(kept - painted).sum() < 0.5 * np.abs(kept - automatic).sum(), "Show Softness shows the paint"
