"""Degradations by imagecorruptions, which no model here has trained on."""

import sys
import types

import numpy as np

# imagecorruptions predates the removal of these two. Only its frost reads the resource.
np.float_ = np.float64
sys.modules["pkg_resources"] = types.SimpleNamespace(resource_filename=None)
from imagecorruptions import corrupt  # noqa: E402

from seaglass.degrade.kinds import SEVERITIES  # noqa: E402

# Its motion blur trails to one side by up to 12 pixels. The boxes are left as they are.
FAMILIES = {
    "Another library's": ("motion_blur", "defocus_blur", "fog", "pixelate"),
    "Unseen kinds": ("gaussian_noise", "jpeg_compression", "snow", "spatter"),
}
DRAWS = 2
"""Views of each image from each family."""


def foreign_views(image: np.ndarray, number: int, family: str) -> list[np.ndarray]:
    """number: the image's. Successive images go through every kind at every severity."""
    kinds = FAMILIES[family]
    np.random.seed(number)
    return [
        corrupt(image, SEVERITIES[turn % len(SEVERITIES)], kinds[turn % len(kinds)])
        for turn in range(DRAWS * number, DRAWS * (number + 1))
    ]
