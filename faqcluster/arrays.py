"""Names for the arrays that pass between layers."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
"""One row for each text. An encoder's rows have length 1, or are all zero where it cannot read the text."""

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
