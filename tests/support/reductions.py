"""Random inputs for the reductions: any type, shape, placing and mask."""

import numpy as np
from hypothesis import strategies as st

import tercel
from support.arrays import embedded, noise
from support.fp64 import skip_without_fp64

TYPES = ["uint8", "int8", "uint16", "int16", "int32", "float32", "float64"]

seeds = st.integers(0, 2**32)


def random_shape(generator):
    """Mostly around the vector and chunk widths; sometimes enough for several groups or pieces."""
    widest, tallest = [(20, 20), (140, 40), (1100, 3), (3, 700), (700, 300)][generator.integers(5)]
    width = int(generator.integers(1, widest + 1))
    width += -width % 16 * int(generator.random() < 0.25)
    return int(generator.integers(1, tallest + 1)), width


def random_mask(generator, shape):
    """None, or random bytes of which a random share is zero."""
    share = generator.choice([-1, -1, -1, 0, 0.01, 0.5, 0.5, 1])
    if share < 0:
        return None
    values = generator.integers(1, 256, shape, np.uint8)
    return np.where(generator.random(shape) < share, values, np.uint8(0))


def random_image(generator, shape, dtype):
    """Noise over the type's range; or a few values, the extreme ones among them, with many ties."""
    image = noise(shape, dtype, generator.integers(2**32))
    if generator.random() < 0.5:
        return image
    palette = noise(3, dtype, generator.integers(2**32))
    if image.dtype.kind in "iu":
        palette = np.append(palette, [np.iinfo(dtype).min, np.iinfo(dtype).max]).astype(dtype)
    return generator.choice(np.append(palette, 0).astype(dtype), shape)


def placed(generator, image, device):
    """The image on the device: packed, or as a window at any alignment."""
    if image is None:
        return None
    if generator.random() < 0.5:
        return tercel.to_device(image, device)
    left, right = map(int, generator.integers(0, 18, 2))
    if generator.random() < 0.5:  # a stride that keeps every row at the same alignment
        right += -(left + image.shape[1] + right) % 16
    return embedded(image, device, left, right)


def skip_if_refused(device, dtype):
    """Sums of floats need fp64."""
    if np.dtype(dtype).kind == "f":
        skip_without_fp64(device)
