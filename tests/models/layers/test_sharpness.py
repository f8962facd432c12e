import cv2
import numpy as np
import torch

from seaglass.models.layers.sharpness import HALF_SHARP_RESIDUAL, local_sharpness


def measure(gray):
    return local_sharpness(torch.from_numpy(gray).expand(1, 3, -1, -1))[0, 0].numpy()


def test_is_the_bounded_residual_of_a_gaussian_filter():
    gray = np.random.default_rng(0).random((16, 24), np.float32)
    smooth = cv2.GaussianBlur(gray, (3, 3), 0, borderType=cv2.BORDER_REPLICATE)
    residual = np.abs(gray - smooth).reshape(4, 4, 6, 4).mean((1, 3))
    expected = residual / (residual + HALF_SHARP_RESIDUAL)
    np.testing.assert_allclose(measure(gray), expected, atol=1e-5)
    with torch.autocast("cpu", torch.bfloat16):
        np.testing.assert_allclose(measure(gray), expected, atol=1e-5)


def test_tells_the_blurred_half_of_an_image_from_the_sharp_half():
    gray = np.random.default_rng(0).random((32, 64), np.float32)
    gray[:, 32:] = cv2.GaussianBlur(gray, (0, 0), 2)[:, 32:]
    sharpness = measure(gray)
    assert sharpness[:, :7].min() > 0.8
    assert sharpness[:, 9:].max() < 0.4
