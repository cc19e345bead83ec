from PIL import ImageChops


def test_auto_map_fills_the_list(play):
    screenshots = play("mapping")
    assert ImageChops.difference(screenshots["unmapped"], screenshots["mapped"]).getbbox()
