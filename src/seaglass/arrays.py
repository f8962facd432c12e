"""Names for the array types that cross package boundaries."""

import numpy as np
from numpy.typing import NDArray

type Pixels = NDArray[np.uint8]
"""An RGB image, (height, width, 3), or a stack of them."""

type Flags = NDArray[np.bool_]
type Floats = NDArray[np.float32]
type Doubles = NDArray[np.float64]
type Integers = NDArray[np.int64]

type Shape = tuple[int, int]
"""Height and width, in pixels."""
