"""Writes lanczos-x2.onnx: a network that doubles a picture's size. Its weights are a Lanczos filter, not trained."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

RADIUS = 3


def taps(offset: float) -> NDArray[np.float64]:
    """The weights of a pixel and its neighbours for a sample `offset` pixels from its centre."""
    distance = np.arange(-RADIUS, RADIUS + 1) - offset
    weights = np.where(abs(distance) < RADIUS, np.sinc(distance) * np.sinc(distance / RADIUS), 0)
    return weights / weights.sum()


def make_model() -> onnx.ModelProto:
    # The convolution gives each colour's four new pixels as channels, and the pixel shuffle puts them in place.
    filters = np.array([np.outer(taps(dy), taps(dx)) for dy in (-0.25, 0.25) for dx in (-0.25, 0.25)])
    weight = np.einsum("oi,pyx->opiyx", np.eye(3), filters).reshape(12, 3, *filters.shape[1:])
    graph = helper.make_graph(
        [
            helper.make_node("Pad", ["photo", "border"], ["padded"], "pad", mode="edge"),
            helper.make_node("Conv", ["padded", "weight"], ["phases"], "filter"),
            helper.make_node("DepthToSpace", ["phases"], ["large"], "shuffle", blocksize=2, mode="CRD"),
        ],
        "lanczos-x2",
        [helper.make_tensor_value_info("photo", onnx.TensorProto.FLOAT, [1, 3, "height", "width"])],
        [helper.make_tensor_value_info("large", onnx.TensorProto.FLOAT, [1, 3, None, None])],
        [
            numpy_helper.from_array(np.array([0, 0, RADIUS, RADIUS] * 2, np.int64), "border"),
            numpy_helper.from_array(weight.astype(np.float32), "weight"),
        ],
    )
    return helper.make_model(
        graph,
        doc_string="Doubles a picture's size. The weights are a Lanczos-3 filter, not trained.",
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )


if __name__ == "__main__":
    onnx.save(make_model(), Path(__file__).with_name("lanczos-x2.onnx"))
