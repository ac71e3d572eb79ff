import numpy as np
import pytest

from face_landmarks_ros import InputError
from face_landmarks_ros.media.bit_depth import HeldRange, to_eight_bits


def ramp(top):
    """A frame that is dark on the left, and whose right quarter is ``top``."""
    return np.tile(np.minimum(np.linspace(0, top * 4 / 3, 640), top), (480, 1)).astype(np.uint16)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("hot", [np.s_[0, 0], np.s_[8:10, 8:10], np.s_[:, 320], np.s_[0]])
def test_hot_pixels_do_not_darken_a_picture(bits, hot):
    image = ramp(2**bits - 1)
    image[hot] = 65535
    assert to_eight_bits(image)[100, [0, 241, 639]] == pytest.approx([0, 128, 255], abs=1)


def test_a_small_face_in_the_dark_is_not_taken_for_hot_pixels():
    image = np.full((1080, 1920, 3), 40, np.uint16)
    image[500:532, 900:932] = 2048
    assert to_eight_bits(image).max() == 128


def test_brightness_does_not_jump_when_the_maximum_crosses_a_power_of_two():
    for tops in ([1000, 1040] * 5, [1040, 1000] * 5):
        held, greys = HeldRange(), []
        for top in tops:
            frame = ramp(top)
            frame[:50] = 500
            greys.append(int(held.to_eight_bits(frame)[0, 0]))
        assert max(greys) < 1.05 * min(greys)


def test_a_stream_recovers_from_a_covered_lens_and_from_a_flash():
    held = HeldRange()
    held.to_eight_bits(ramp(3))
    assert held.to_eight_bits(ramp(4000))[0, 241] == pytest.approx(128, abs=1)
    held.to_eight_bits(ramp(65535))
    dim = ramp(6000)
    assert [held.to_eight_bits(dim)[0, -1] for _ in range(150)][-1] >= 63
    assert held.to_eight_bits(ramp(1023))[0, -1] == 255


def test_other_depths_are_refused():
    with pytest.raises(InputError, match="float32"):
        to_eight_bits(np.zeros((4, 4), np.float32))
