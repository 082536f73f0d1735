"""Ferrule and its peers, each behind the same interface."""

import json
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import xla_model
from cases import Case
from export import as_tuple
from workloads import DTYPES

WARM_UP_SECONDS = 0.1  # As in `ferrule bench`.


@dataclass(frozen=True)
class Round:
    median_ms: float
    results: Sequence[Tensor]


Timer = Callable[[int], Round]
"""Warms up, then times so many runs."""


def ferrule(case: Case, program: str, flags: Sequence[str]) -> Timer:
    outputs = [case.folder / f"output-{name}.npy" for name in case.workload.outputs]
    command = [program, "bench", case.model, "--json", "-i", *case.input_files, "-o", *outputs, *flags]

    def timer(runs: int) -> Round:
        done = subprocess.run([*map(str, command), "--runs", str(runs)], stdout=subprocess.PIPE, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"it ended with status {done.returncode}")
        return Round(json.loads(done.stdout)["median_ms"], [torch.from_numpy(np.load(path)) for path in outputs])

    return timer


def warm_up(call: Callable[[], object]) -> None:
    call()
    end = time.perf_counter() + WARM_UP_SECONDS
    while time.perf_counter() < end:
        call()


def host_timer(call: Callable[[], Sequence[Any]]) -> Timer:
    def timer(runs: int) -> Round:
        warm_up(call)
        times = []
        for _ in range(runs):
            start = time.perf_counter()
            call()
            times.append((time.perf_counter() - start) * 1000)
        return Round(statistics.median(times), [torch.as_tensor(result) for result in call()])

    return timer


def onnx_runtime(case: Case, threads: int) -> Timer:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(case.model, options, providers=["CPUExecutionProvider"])
    feed = {name: tensor.numpy() for name, tensor in zip(case.workload.inputs, case.inputs(), strict=True)}
    return host_timer(lambda: session.run(None, feed))


def open_vino(case: Case, threads: int) -> Timer:
    import openvino

    # Left to itself, it computes in bf16 wherever the processor can.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": threads}
    request = openvino.Core().compile_model(case.model, "CPU", settings).create_infer_request()
    inputs = [tensor.numpy() for tensor in case.inputs()]
    return host_timer(lambda: request.infer(inputs, share_inputs=True, share_outputs=True).to_tuple())


def channels_last(case: Case, device: str) -> tuple[nn.Module, list[Tensor]]:
    network = case.network().to(device, DTYPES[case.precision]).requires_grad_(False)
    inputs = [tensor.to(device) for tensor in case.inputs()]
    if len(case.shape) == 4:
        network = network.to(memory_format=torch.channels_last)
        inputs = [tensor.contiguous(memory_format=torch.channels_last) for tensor in inputs]
    return network, inputs


def pytorch_cpu(case: Case, threads: int) -> Timer:
    torch.set_num_threads(threads)
    network, inputs = channels_last(case, "cpu")
    return host_timer(torch.inference_mode()(lambda: as_tuple(network(*inputs))))


def pytorch_cuda(case: Case, mode: str | None) -> Timer:
    """With frozen weights, compiled in the given mode if there is one, and replayed as a CUDA graph."""
    from torch._inductor import config

    network, inputs = channels_last(case, "cuda")
    call = torch.compile(network, mode=mode, dynamic=False) if mode else network
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    torch.backends.cudnn.benchmark = True
    with torch.no_grad(), config.patch(freezing=True):
        with torch.cuda.stream(stream):
            for _ in range(3):
                call(*inputs)
        torch.cuda.synchronize()
        with torch.cuda.graph(graph, stream=stream):
            results = as_tuple(call(*inputs))

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    # The default argument keeps alive the weights and inputs to which the graph points.
    def timer(runs: int, _captured: object = (call, inputs)) -> Round:
        warm_up(replay)
        events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(runs)]
        for start, end in events:
            start.record()
            graph.replay()
            end.record()
        torch.cuda.synchronize()
        return Round(statistics.median(start.elapsed_time(end) for start, end in events), results)

    return timer


def xla(case: Case, _threads: int) -> Timer:
    """JAX has no device events, so the host times a queue of calls, and the result is their mean."""
    call = xla_model.compile_model(case.model, case.inputs()[0].numpy())

    def timer(runs: int) -> Round:
        warm_up(lambda: call().block_until_ready())
        start = time.perf_counter()
        for _ in range(runs):
            result = call()
        result.block_until_ready()
        milliseconds = (time.perf_counter() - start) * 1000 / runs
        return Round(milliseconds, [torch.from_numpy(xla_model.channels_first(result))])

    return timer


@dataclass(frozen=True)
class Peer:
    title: str
    package: str
    make: Callable[[Case, int], Timer]
    """Takes the case and the number of CPU threads."""
    accepts: Callable[[Case], bool] = lambda _: True


CPU_PEERS = {
    "onnxruntime": Peer("ONNX Runtime", "onnxruntime", onnx_runtime),
    "openvino": Peer("OpenVINO", "openvino", open_vino),
    "pytorch": Peer("PyTorch", "torch", pytorch_cpu),
}
GPU_PEERS = {
    "pytorch-eager": Peer("PyTorch, eager", "torch", lambda case, _: pytorch_cuda(case, None)),
    "pytorch": Peer("PyTorch, compiled", "torch", lambda case, _: pytorch_cuda(case, "default")),
    "pytorch-autotune": Peer(
        "PyTorch, max-autotune", "torch", lambda case, _: pytorch_cuda(case, "max-autotune-no-cudagraphs")
    ),
    "xla": Peer("XLA", "jax", xla, lambda case: xla_model.accepts(case.model)),
}
