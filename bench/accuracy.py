"""How a result is compared with a more precise one."""

from torch import Tensor

TOLERANCES = {"f32": 1e-4, "f16": 1e-2}


def relative_error(got: Tensor, want: Tensor) -> float:
    """‖got - want‖ / ‖want‖. It is infinite if the shapes differ or either holds a NaN."""
    if got.shape != want.shape:
        return float("inf")
    want = want.double()
    distance = (got.to(want.device).double() - want).norm()
    return 0.0 if distance == 0 else float((distance / want.norm()).nan_to_num(nan=float("inf")))
