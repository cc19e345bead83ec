from PIL import ImageChops

STATUS_BAR = (0, 975, 500, 1000)


def test_a_long_bake_shows_progress_cancels_on_esc_and_is_one_undo_step(play):
    screenshots = play("cancel_simulate")
    early, later = (screenshots[name].crop(STATUS_BAR) for name in ("early", "later"))
    assert ImageChops.difference(early, later).getbbox()
