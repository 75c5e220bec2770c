"""Names for the arrays that pass between modules. Images are rows × columns."""

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]
Field = NDArray[np.complex64]
Mask = NDArray[np.bool_]
Shape = tuple[int, int]
