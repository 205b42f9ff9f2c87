import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tercel
from support.arrays import embedded, noise

CODES = {"bgr": cv2.COLOR_BGR2GRAY, "rgb": cv2.COLOR_RGB2GRAY}
sizes = st.tuples(st.integers(1, 40), st.integers(1, 300))


def assert_grey(grey, image, order="bgr"):
    tolerance = 3e-7 * abs(image).max() if image.dtype == np.float32 else 0
    expected = cv2.cvtColor(image, CODES[order])
    np.testing.assert_allclose(np.asarray(grey), expected, rtol=0, atol=tolerance, strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@given(
    size=sizes,
    channels=st.sampled_from([3, 4]),
    order=st.sampled_from(list(CODES)),
    left=st.integers(0, 3),
)
def test_matches_opencv_and_writes_only_the_window(device, dtype, size, channels, order, left):
    image = noise((*size, channels), dtype)
    frame = tercel.to_device(np.full((size[0], size[1] + 3), 7, dtype), device)
    window = np.s_[:, 1:-2]
    tercel.grey(embedded(image, device, left), order=order, out=frame[window], device=device)
    written = np.asarray(frame)
    assert_grey(written[window], image, order)
    assert np.all(written[:, [0, -2, -1]] == 7)


def test_every_colour(backend):
    colours = np.arange(1 << 24, dtype=np.uint32).view(np.uint8).reshape(4096, 4096, 4)
    grey = tercel.grey(colours, device=backend)
    assert np.array_equal(grey, cv2.cvtColor(colours, cv2.COLOR_BGRA2GRAY))


@given(shapes=st.lists(sizes, max_size=6))
def test_list_of_mixed_sizes(device, shapes):
    images = [noise((*shape, 3), np.uint8, seed) for seed, shape in enumerate(shapes)]
    greys = tercel.grey([embedded(image, device) for image in images], device=device)
    for grey, image in zip(greys, images, strict=True):
        assert_grey(grey, image)


def test_stack(device):
    images = noise((20, 33, 47, 3), np.uint8)
    for grey, image in zip(tercel.grey(images, layout="nhwc", device=device), images, strict=True):
        assert_grey(grey, image)


def test_empty_image(device):
    assert tercel.grey(np.zeros((0, 5, 3), np.uint8), device=device).shape == (0, 5)


def test_refuses_other_types_and_channels():
    with pytest.raises(TypeError, match="f64"):
        tercel.grey(np.zeros((2, 2, 3)))
    with pytest.raises(TypeError, match="2 channels"):
        tercel.grey(np.zeros((2, 2, 2), np.uint8))
