"""Test images."""

import numpy as np

import tercel


def noise(shape, dtype, seed=0):
    """Values over the whole range of an integer type; for floats, in -1000..1000."""
    generator = np.random.default_rng(seed)
    if np.issubdtype(dtype, np.floating):
        return generator.uniform(-1000, 1000, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def embedded(image, device, left=1, right=2):
    """The image on a device, as a window of a larger one of noise: unaligned, with gaps."""
    height, width = image.shape[:2]
    frame = noise((height + 2, left + width + right, *image.shape[2:]), image.dtype, seed=99)
    window = np.s_[1 : 1 + height, left : left + width]
    frame[window] = image
    return tercel.to_device(frame, device)[window]
