"""Turns the ONNX file of a convolutional network or a perceptron into a function that XLA compiles.

Pictures are channels-last, and weights are constants. Only the options that the benchmark's networks use are read.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# Otherwise JAX takes three quarters of the GPU's memory from the other runtimes.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def operators() -> dict[str, Callable[..., Any]]:
    """Each takes a node's inputs by position and its attributes by name."""
    import jax
    from jax import lax
    from jax import numpy as jnp

    def conv(x: Any, w: Any, b: Any, *, strides: Any, pads: Any, group: int, **_: Any) -> Any:
        layouts = ("NHWC", "OHWI", "NHWC")
        weights, padding = w.transpose(0, 2, 3, 1), [pads[0::2], pads[1::2]]
        return lax.conv_general_dilated(x, weights, strides, padding, None, None, layouts, group) + b

    def max_pool(x: Any, *, kernel_shape: Any, strides: Any, pads: Any, **_: Any) -> Any:
        padding = [(0, 0), pads[0::2], pads[1::2], (0, 0)]
        return lax.reduce_window(x, -np.inf, lax.max, (1, *kernel_shape, 1), (1, *strides, 1), padding)

    def depth_to_space(x: Any, *, blocksize: int, **_: Any) -> Any:
        n, h, w = x.shape[:3]
        blocks = x.reshape(n, h, w, -1, blocksize, blocksize)
        return blocks.transpose(0, 1, 4, 2, 5, 3).reshape(n, h * blocksize, w * blocksize, -1)

    return {
        "Add": jnp.add,
        "Clip": jnp.clip,
        "Concat": lambda *xs, axis: jnp.concatenate(xs, -1),
        "Constant": lambda value: numpy_helper.to_array(value),
        "Conv": conv,
        "DepthToSpace": depth_to_space,
        "Flatten": lambda x, axis: x.reshape(len(x), -1),
        "Gemm": lambda x, w, b, **_: x @ w.T + b,
        "GlobalAveragePool": lambda x: x.mean((1, 2), keepdims=True),
        "Identity": lambda x: x,
        "LeakyRelu": lambda x, alpha: jax.nn.leaky_relu(x, alpha),
        "MaxPool": max_pool,
        "Mul": jnp.multiply,
        "PRelu": lambda x, slope: jnp.where(x < 0, x * slope.ravel(), x),
        "Relu": jax.nn.relu,
        "Resize": lambda x, _roi, scales, **_: x.repeat(int(scales[2]), 1).repeat(int(scales[3]), 2),
        "Sigmoid": jax.nn.sigmoid,
        "Tanh": jnp.tanh,
    }


def accepts(path: Path) -> bool:
    return {node.op_type for node in onnx.load(path).graph.node} <= operators().keys()


def compile_model(path: Path, x: Any) -> Callable[[], Any]:
    """A function that queues one run of the model on `x`, which stays on the device."""
    import jax

    graph, functions = onnx.load(path).graph, operators()
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}

    def forward(x: Any) -> Any:
        values = weights | {graph.input[0].name: x, "": None}
        for node in graph.node:
            attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
            values[node.output[0]] = functions[node.op_type](*(values[name] for name in node.input), **attributes)
        return values[graph.output[0].name]

    resident = jax.device_put(np.ascontiguousarray(np.moveaxis(x, 1, -1)))
    return partial(jax.jit(forward), resident)


def channels_first(y: Any) -> Any:
    return np.moveaxis(np.array(y), -1, 1)
