"""A model as Python programs and the HTTP server use it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from seaglass.arrays import Pixels
from seaglass.data.images import ImageError, read_image_file
from seaglass.errors import InputError
from seaglass.inference.bundle import Bundle
from seaglass.inference.runtime import Runtime
from seaglass.threads import map_ahead

type Picture = str | os.PathLike[str] | bytes | bytearray | Image.Image | Pixels
"""A file's path or its content, a Pillow image, or an RGB or gray array of bytes."""

_ONE_PICTURE = (str, os.PathLike, bytes, bytearray, Image.Image)
_COLOUR_DIMENSIONS = 3


class Model:
    def __init__(self, bundle: Bundle) -> None:
        self._runtime = Runtime(bundle)
        self.task = bundle.spec.task
        self.classes = bundle.spec.classes
        self.threshold = bundle.spec.threshold

    def predict(
        self,
        images: Picture | Iterable[Picture],
        threshold: float | None = None,
        names: Sequence[object] | None = None,
    ) -> list[dict[str, Any]]:
        """One result an image, with the keys of `seaglass predict --json`.

        names: each image's `source`, which is otherwise its path or its position.
        Raises `InputError`, naming the image, for one that cannot be read.
        """
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"The threshold must be from 0 to 1, not {threshold}.")
        is_one_array = isinstance(images, np.ndarray) and images.ndim <= _COLOUR_DIMENSIONS
        pictures: Any = [images] if isinstance(images, _ONE_PICTURE) or is_one_array else images

        def predict_one(numbered: tuple[int, Picture]) -> dict[str, Any]:
            index, picture = numbered
            name = names[index] if names else picture
            source = os.fspath(name) if isinstance(name, str | os.PathLike) else f"image {index}"
            try:
                return {"source": source, **self._predict(picture, threshold)}
            except ImageError as error:
                raise InputError(f"{source}: {error}") from error

        return list(map_ahead(predict_one, enumerate(pictures)))

    def _predict(self, picture: Picture, threshold: float | None) -> dict[str, Any]:
        if isinstance(picture, str | os.PathLike):
            picture = read_image_file(Path(picture))
        if isinstance(picture, bytes | bytearray):
            return self._runtime.predict(bytes(picture), threshold)
        return self._runtime.predict_pixels(_rgb(picture), threshold)


def _rgb(picture: object) -> Pixels:
    if isinstance(picture, Image.Image) and not picture.mode.startswith(("I", "F")):
        return np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))
    if isinstance(picture, np.ndarray) and picture.dtype == np.uint8 and picture.size:
        if picture.ndim == _COLOUR_DIMENSIONS - 1:
            return np.dstack([picture] * 3)
        if picture.shape[2:] == (3,):
            return picture
    raise ImageError("expected a path, a file's bytes, or 8-bit pixels as (height, width, 3)")
