from PIL import ImageChops


def test_takes_arrive_through_the_dialog_and_the_browser_and_undo_in_one_step(play):
    screenshots = play("import_take")
    assert ImageChops.difference(screenshots["rate"], screenshots["dialog"]).getbbox()
    assert ImageChops.difference(screenshots["unfolded"], screenshots["dialog"]).getbbox()
