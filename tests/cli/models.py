"""Small ONNX models, written to the working folder."""

import numpy as np
import onnx
from onnx import helper


def save(nodes, inputs, outputs, path="m.onnx", dtype=np.float32):
    """`inputs` and `outputs` map names to shapes."""
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def ports(shapes):
        return [helper.make_tensor_value_info(name, element, shape) for name, shape in shapes.items()]

    graph = helper.make_graph(nodes, "test", ports(inputs), ports(outputs))
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)


def unary(operator, shape, path="m.onnx", dtype=np.float32, name="node"):
    save([helper.make_node(operator, ["x"], ["y"], name)], {"x": shape}, {"y": shape}, path, dtype)


def sum_and_difference(shape):
    nodes = [helper.make_node("Add", ["a", "b"], ["sum"]), helper.make_node("Sub", ["a", "b"], ["difference"])]
    save(nodes, {"a": shape, "b": shape}, {"sum": shape, "difference": shape})
