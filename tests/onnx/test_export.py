"""What `save_onnx` writes for the rows of the operator table, run by ONNX Runtime."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

# ONNX Runtime drops a cast to a half type and back, and adds two million floats up one by one.
IMPRECISE = {"casts_round_within_a_chain_f32", "sum_beyond_the_precision_of_its_type_f32"}
# ONNX leaves open what many operators make of NaN and the infinities.
NOT_FINITE = {
    "activations_at_edges_f32",
    "arithmetic_at_edges_f32",
    "casts_f32",
    "comparisons_f32",
    "functions_at_edges_f32",
    "functions_f32",
    "powers_f32",
    "reduce_infinities_f32",
    "reduce_nothing_f32",
    "rounding_f32",
}


def tensors(case, role):
    paths = sorted(case.glob(f"*/{role}_*.pb"), key=lambda path: int(path.stem.split("_")[1]))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def test_onnx_runtime_agrees(programs):
    runtime = pytest.importorskip("onnxruntime")
    tests = programs / "../lib/ferrule_tests"
    environment = {**os.environ, "FERRULE_KEEP_EXPORTS": "cases"}
    subprocess.run([tests, "--gtest_filter=OnnxExport.OfEachRow*"], env=environment, check=True)
    not_finite, wrong = set(), set()
    for case in sorted(Path("cases").iterdir()):
        onnx.checker.check_model(case / "model.onnx", full_check=True)
        inputs, wanted = tensors(case, "input"), tensors(case, "output")
        if not all(np.isfinite(array.astype(np.float64)).all() for array in inputs + wanted):
            not_finite.add(case.name)
            continue
        session = runtime.InferenceSession(case / "model.onnx")
        results = session.run(None, {port.name: x for port, x in zip(session.get_inputs(), inputs, strict=True)})
        pairs = zip(results, wanted, strict=True)
        if not all(a.shape == b.shape and np.allclose(a, b, rtol=1e-4, atol=1e-5) for a, b in pairs):
            wrong.add(case.name)
    assert wrong <= IMPRECISE
    assert not_finite == NOT_FINITE
