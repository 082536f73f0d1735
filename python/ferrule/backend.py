"""Ferrule as an `onnx.backend`. This module alone needs the package `onnx`.

    outputs = ferrule.backend.prepare(model, "CUDA", precision="f16").run([x])

A device is ONNX's "CPU" or "CUDA[:N]", or anything else that `Device.open` takes. Further keywords go to `compile`.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

import ferrule

# Other back ends' keywords, which ONNX's test runner passes to all.
_IGNORED = {"atol", "rtol"}


@functools.cache
def _open(device: str) -> ferrule.Device:
    return ferrule.Device.open(device.lower())


def _tensor_type(name: str, dtype: Any, shape: Sequence[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


class BackendRep(base.BackendRep):
    """A model that is ready to run."""

    def __init__(self, program: ferrule.Program) -> None:
        self.program = program
        self._outputs = base.namedtupledict("Outputs", [port.name for port in program.outputs])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes one array, a list or a dictionary by name. Gives NumPy arrays, by position and by name."""
        if isinstance(inputs, Mapping):
            results = self.program(**inputs)
        else:
            results = self.program(*(inputs if isinstance(inputs, list | tuple) else [inputs]))
        return self._outputs(*(np.array(result) for result in results))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        try:
            _open(device)
        except (ferrule.DeviceError, ferrule.InvalidArgument):
            return False
        return True

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            ferrule.load_onnx(model.SerializeToString())
        except ferrule.Unsupported:
            return False
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        options = {name: value for name, value in kwargs.items() if name not in _IGNORED}
        return BackendRep(ferrule.compile(ferrule.load_onnx(model.SerializeToString()), _open(device), **options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one node of the opset `opset_version`, by default the newest. It finds the outputs' types itself."""
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        arrays = {name: np.asarray(array) for name, array in inputs.items()}
        graph = helper.make_graph(
            [node],
            node.op_type,
            [_tensor_type(name, array.dtype, array.shape) for name, array in arrays.items()],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        opset = helper.make_opsetid("", kwargs.pop("opset_version", onnx.defs.onnx_opset_version()))
        return cls.run_model(helper.make_model(graph, opset_imports=[opset]), arrays, device, **kwargs)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
