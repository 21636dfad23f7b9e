"""Type aliases that the modules share."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Array = NDArray[Any]
KeyValue = int | float | str
Keys = dict[str, KeyValue]
PathLike = str | os.PathLike[str]
