"""Writes models of one node, with inputs and expected outputs, in the layout of ONNX's tests."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from data_sets import write_data_set


@dataclass
class Fixed:
    """An operand that is an initialiser."""

    array: np.ndarray


def ints(*numbers):
    return Fixed(np.array(numbers, np.int64))


def floats(*numbers):
    return Fixed(np.array(numbers, np.float32))


def scalar(number, dtype=np.int64):
    return Fixed(np.array(number, dtype))


def make_model(op, opset, operands, outputs=1, **attributes):
    """Gives the model and its inputs by name. An operand is an array, a Fixed or None."""
    names = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
    feeds = {name: x for name, x in zip(names, operands, strict=True) if isinstance(x, np.ndarray)}
    results = [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(op, names, results, **attributes)],
        op,
        [helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape) for k, x in feeds.items()],
        [onnx.ValueInfoProto(name=name) for name in results],
        [numpy_helper.from_array(x.array, k) for k, x in zip(names, operands, strict=True) if isinstance(x, Fixed)],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10), feeds


class Cases:
    """Adds cases to the folder `cases`."""

    def __init__(self):
        self.generator = np.random.default_rng(1)
        self.count = 0

    def real(self, *shape, low=-1, high=1, dtype=np.float32):
        return self.generator.uniform(low, high, shape).astype(dtype)

    def whole(self, *shape, low=0, high=255, dtype=np.int64):
        return np.asarray(self.generator.integers(low, high, shape, endpoint=True)).astype(dtype)

    def add(self, op, opset, *operands, expected=None, outputs=1, atol=2e-5, **attributes):
        """Without `expected`, ONNX Runtime says what is right."""
        model, feeds = make_model(op, opset, operands, len(expected) if expected else outputs, **attributes)
        if expected is None:
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1
            options.log_severity_level = 3
            expected = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)
        self.count += 1
        case = Path("cases", f"{self.count:03}_{op}_{opset}")
        write_data_set(case, feeds.values(), expected)
        onnx.save(model, case / "model.onnx")
        (case / "data.json").write_text(json.dumps({"rtol": 1e-4, "atol": atol}))
