"""Writes and checks folders in ONNX's test layout."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from data_sets import write_data_set

DEVICES = ["cpu", "cuda", "vulkan"]


def case_folder(name):
    """FERRULE_CASES keeps the folders, for later runs and for `ferrule check` on another machine."""
    folder = Path(os.environ.get("FERRULE_CASES", "."), name)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def is_written(folder):
    return (folder / "data.json").exists()


def write_calls(folder, calls, tolerance=1e-4):
    """Each call is a list of inputs and one of outputs. The tolerance is a share of the largest output."""
    largest = 0.0
    for number, (inputs, outputs) in enumerate(calls):
        write_data_set(folder, inputs, outputs, number)
        largest = max(largest, float(np.abs(np.asarray(outputs[0])).max()))
    (folder / "data.json").write_text(json.dumps({"rtol": 1e-3, "atol": tolerance * largest}))


def onnx_runtime(folder):
    """The folder's model as a function from a list of inputs to a list of outputs."""
    onnxruntime = pytest.importorskip("onnxruntime")
    onnxruntime.set_default_logger_severity(3)
    session = onnxruntime.InferenceSession(folder / "model.onnx", providers=["CPUExecutionProvider"])
    names = [port.name for port in session.get_inputs()]
    return lambda inputs: session.run(None, dict(zip(names, inputs, strict=True)))
