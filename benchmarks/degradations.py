"""Motion, defocus, fog and glare beside the fastest peer of each, at equal strength.

A peer gets the setting that changes the picture by the amount nearest to ours. kornia is given a
tensor, and is not charged for making it.
"""

from collections.abc import Iterator
from functools import partial

import albumentations
import kornia
import numpy as np
import torch

from benchmarks.foreign import corrupt
from benchmarks.timing import compared, race
from seaglass.data.images import resize
from seaglass.degrade.catalogue import degrade
from seaglass.degrade.kinds import SEVERITIES, Kind

SHAPE = (640, 640)
TIMED_SEVERITIES = (1, 3, 5)
DRAWS = 12
"""Over which a setting's change is averaged. A motion blur's depends much on its angle."""

LINES = (7, 11, 15, 21, 27, 35, 49)
RADII = (3, 4, 5, 7, 9, 12, 15)
SHARES = (0.1, 0.2, 0.35, 0.6, 1.0)
EVEN_AND_CENTRED = {"direction_range": (0, 0), "allow_shifted": False}
"""As our line is. A shifted picture would count as more blurred than it is."""


def rows(photo: np.ndarray) -> Iterator[list[str]]:
    image = resize(photo, SHAPE)
    for kind, peers in _peers(image).items():
        changes = {name: [_change(image, own) for own in works] for name, works in peers.items()}
        for severity in TIMED_SEVERITIES:
            ours = partial(degrade, image, kind, severity, np.random.default_rng(0))
            wanted = _change(image, ours)
            nearest = {name: np.abs(np.subtract(changes[name], wanted)).argmin() for name in peers}
            timings = race({"": ours} | {name: peers[name][own] for name, own in nearest.items()})
            best = min(peers, key=lambda name: timings[name].median)
            yield compared(
                f"{kind}, severity {severity}; changes {wanted:.1f} levels",
                timings[""],
                f"{best}; {changes[best][nearest[best]]:.1f} levels",
                timings[best],
            )


def _peers(image: np.ndarray) -> dict[Kind, dict[str, list]]:
    """For each kind and library, a function for each of some settings."""
    tensor = kornia.image.image_to_tensor(image, keepdim=False) / 255

    def albumented(transform, key, values, **fixed):
        made = (transform(**{key: value}, **fixed, p=1) for value in values)
        return [lambda own=own: own(image=image)["image"] for own in made]

    def corrupted(name):
        return [partial(corrupt, image, severity, name) for severity in SEVERITIES]

    def exactly(values):
        return [(value, value) for value in values]

    motion = partial(kornia.filters.motion_blur, tensor, angle=30.0, direction=0.0)
    illumination = partial(kornia.augmentation.RandomGaussianIllumination, sign=1.0, p=1)
    return {
        Kind.MOTION: {
            "albumentations": albumented(
                albumentations.MotionBlur, "blur_limit", exactly(LINES), **EVEN_AND_CENTRED
            ),
            "kornia": [partial(motion, length) for length in LINES],
            "imagecorruptions": corrupted("motion_blur"),
        },
        Kind.DEFOCUS: {
            "albumentations": albumented(albumentations.Defocus, "radius", exactly(RADII)),
            "imagecorruptions": corrupted("defocus_blur"),
        },
        Kind.FOG: {
            "albumentations": albumented(
                albumentations.RandomFog, "fog_coef_range", exactly(SHARES)
            ),
            "imagecorruptions": corrupted("fog"),
        },
        Kind.GLARE: {
            "albumentations": albumented(
                albumentations.RandomSunFlare, "src_radius", (100, 200, 300, 400, 600)
            ),
            "kornia": [partial(illumination(gain=own), tensor) for own in exactly(SHARES)],
        },
    }


def _change(image: np.ndarray, work) -> float:
    """The mean difference from the image, in gray levels."""
    differences = []
    for _ in range(DRAWS):
        result = work()
        if isinstance(result, torch.Tensor):
            result = 255 * kornia.image.tensor_to_image(result)
        differences.append(np.abs(result.astype(np.float32) - image).mean())
    return float(np.mean(differences))
