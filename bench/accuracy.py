"""How a result is compared with a more precise one."""

import math
from typing import Any

TOLERANCES = {"f32": 1e-4, "f16": 1e-2}


def relative_error(got: Any, want: Any) -> float:
    """‖got - want‖ / ‖want‖ of two NumPy or PyTorch arrays of f64. It is infinite for a NaN or a wrong shape."""
    if got.shape != want.shape:
        return math.inf
    distance, size = (math.sqrt((array * array).sum()) for array in (got - want, want))
    if distance == 0:
        return 0
    return distance / size if size > 0 and math.isfinite(distance) else math.inf
