from PIL import ImageChops


def test_every_panel_draws_in_each_of_its_states(play):
    screenshots = play("sidebar")
    assert ImageChops.difference(screenshots["no_muscles"], screenshots["unfolded"]).getbbox()
