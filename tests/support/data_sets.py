"""Writes inputs and expected outputs in the layout of ONNX's tests."""

from pathlib import Path

import numpy as np
import onnx


def write_data_set(case, inputs, outputs, number=0):
    data = Path(case, f"test_data_set_{number}")
    data.mkdir(parents=True, exist_ok=True)
    for role, arrays in ("input", inputs), ("output", outputs):
        for i, array in enumerate(arrays):
            onnx.save_tensor(onnx.numpy_helper.from_array(np.asarray(array)), data / f"{role}_{i}.pb")
