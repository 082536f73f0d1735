"""Writes workloads as ONNX models."""

import argparse
import copy
import io
import warnings
from pathlib import Path

import onnx
import torch
from torch import nn

from workloads import DTYPES, WORKLOADS, Shape, Workload


def export(
    workload: Workload, network: nn.Module, shape: Shape, precision: str, path: Path, fixed: bool = True
) -> None:
    """Writes `network`, with weights, inputs and outputs of the given precision.

    Unless it is `fixed`, each axis along which it was traced with another extent stays open, as `axis2` or the like.
    """
    dtype = DTYPES[precision]
    traced = workload.trace_shape or shape
    free = {axis: f"axis{axis}" for axis in range(len(shape)) if traced[axis] != shape[axis]}
    buffer = io.BytesIO()
    # The tracing exporter takes a tenth of the time of the newer one, and warns that it is the older.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            copy.deepcopy(network).to(dtype),
            tuple(torch.zeros(traced, dtype=dtype) for _ in workload.inputs),
            buffer,
            input_names=workload.inputs,
            output_names=workload.outputs,
            dynamic_axes=dict.fromkeys(workload.inputs, free) if free else None,
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    if free and fixed:
        for port in model.graph.input:
            set_shape(port, shape)
        for port, extents in zip(model.graph.output, output_shapes(workload, network, shape), strict=True):
            set_shape(port, extents)
    onnx.save(model, path)


def set_shape(port: onnx.ValueInfoProto, shape: Shape) -> None:
    for dim, extent in zip(port.type.tensor_type.shape.dim, shape, strict=True):
        dim.dim_value = extent


def output_shapes(workload: Workload, network: nn.Module, shape: Shape) -> list[Shape]:
    with torch.no_grad():
        results = copy.deepcopy(network).to("meta")(*(torch.empty(shape, device="meta") for _ in workload.inputs))
    return [tuple(result.shape) for result in as_tuple(results)]


def as_tuple(results: torch.Tensor | tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    return results if isinstance(results, tuple) else (results,)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where NAME.onnx is written")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), metavar="NAME")
    parser.add_argument("--shapes", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--precision", choices=DTYPES, default="f32")
    parser.add_argument("--open", action="store_true", help="leaves the size of pictures open, as axis2 and axis3")
    args = parser.parse_args()

    args.folder.mkdir(parents=True, exist_ok=True)
    for name in args.workloads:
        workload = WORKLOADS[name]
        if shape := workload.shape(args.shapes):
            export(workload, workload.build(), shape, args.precision, args.folder / f"{name}.onnx", not args.open)
            print(args.folder / f"{name}.onnx", flush=True)
        else:
            print(f"{name} has no {args.shapes} shape", flush=True)


if __name__ == "__main__":
    main()
