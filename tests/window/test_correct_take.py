def test_a_blink_is_corrected_with_the_slider_and_the_i_key(play):
    play("correct_take")
