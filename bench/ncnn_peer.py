"""Times ncnn's Vulkan back end in f16. `convert` needs PyTorch and pnnx; `time` needs only NumPy and ncnn.

ncnn's Python interface cannot keep a tensor on the GPU. So that transfers are not timed, the timed network takes its
input from a constant layer and crops its output to one pixel. The host's clock times it, so a second network of only
those two layers shows what they and the submission cost.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from accuracy import relative_error

NAMES = ["upscale", "denoise", "resnet50"]
CHECKED_SIZE = 64
# Which is fastest depends on the network and the GPU. With f16 arithmetic, ncnn also sums in f16.
SETTINGS: dict[str, dict[str, bool]] = {
    "default": {},
    "no Winograd": {"use_winograd_convolution": False},
    "f32 sums": {"use_fp16_arithmetic": False},
    "f32 sums, no Winograd": {"use_fp16_arithmetic": False, "use_winograd_convolution": False},
}


def convert(name: str, folder: Path) -> None:
    """Writes NAME.param, NAME.bin, and NAME.npz with the timed shape and PyTorch's result for a small input."""
    import pnnx
    import torch

    from workloads import WORKLOADS

    workload = WORKLOADS[name]
    network = workload.build()
    x = torch.randn(*workload.gpu_shape[:2], CHECKED_SIZE, CHECKED_SIZE)
    with torch.no_grad(), tempfile.TemporaryDirectory() as scratch:
        np.savez(folder / f"{name}.npz", shape=workload.gpu_shape, x=x[0].numpy(), y=network(x)[0].numpy())
        torch.jit.trace(network, x).save(f"{scratch}/model.pt")
        # A second shape tells pnnx that the picture's size is open.
        shapes = [f"inputshape={list(x.shape)}", f"inputshape2={[*x.shape[:2], CHECKED_SIZE + 32, CHECKED_SIZE + 64]}"]
        outputs = [f"ncnn{kind}={folder.resolve() / name}.{kind}" for kind in ["param", "bin"]]
        command = [pnnx.EXEC_PATH, "model.pt", *(shape.replace(" ", "") for shape in shapes), *outputs]
        subprocess.run(command, cwd=scratch, check=True, capture_output=True)


def load(layers: list[str], weights: bytes, setting: dict[str, bool]) -> Any:
    import ncnn

    if ncnn.get_gpu_count() == 0:
        sys.exit("ncnn finds no Vulkan device")
    net = ncnn.Net()
    for option, value in {"use_vulkan_compute": True, **setting}.items():
        setattr(net.opt, option, value)
    blobs = sum(int(layer.split()[3]) for layer in layers)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "param").write_text("\n".join(["7767517", f"{len(layers)} {blobs}", *layers, ""]))
        Path(scratch, "bin").write_bytes(weights)
        if net.load_param(f"{scratch}/param") != 0 or net.load_model(f"{scratch}/bin") != 0:
            sys.exit("ncnn could not load the network")
    return net


def run(net: Any, output: str, x: Any = None) -> Any:
    import ncnn

    with net.create_extractor() as extractor:
        if x is not None:
            extractor.input("in0", ncnn.Mat(x).clone())
        status, result = extractor.extract(output)
        if status != 0:
            sys.exit(f"ncnn failed with status {status}")
        return np.array(result)


def median_ms(net: Any, runs: int) -> float:
    times = []
    for _ in range(2 * runs):
        start = time.perf_counter()
        run(net, "corner")
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times[runs:])


def report(name: str, folder: Path, runs: int, size: int | None) -> None:
    layers = (folder / f"{name}.param").read_text().splitlines()[2:]
    weights = (folder / f"{name}.bin").read_bytes()
    sample = np.load(folder / f"{name}.npz")
    _, channels, height, width = sample["shape"]
    height, width = size or height, size or width
    source = f"MemoryData in0 0 1 in0 0={width} 1={height} 2={channels}"
    picture = np.random.default_rng(0).standard_normal((channels, height, width), np.float32).tobytes()
    corner = "Crop corner 1 1 {} corner 3=1 4=1 5=-233"
    bare_ms = median_ms(load([source, corner.format("in0")], picture, {}), runs)
    for title, setting in SETTINGS.items():
        got = run(load(layers, weights, setting), "out0", sample["x"])
        error = relative_error(got.astype(np.float64), sample["y"].astype(np.float64))
        timed = load([source, *layers[1:], corner.format("out0")], picture + weights, setting)
        cells = [name, f"{height} x {width}", title, f"{median_ms(timed, runs):.3f}", f"{bare_ms:.3f}", f"{error:.1e}"]
        print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["convert", "time"])
    parser.add_argument("folder", type=Path, help="of the converted networks")
    parser.add_argument("--workloads", nargs="+", choices=NAMES, default=NAMES, metavar="NAME")
    parser.add_argument("--runs", type=int, default=60, help="timed runs, after as many to warm up")
    parser.add_argument("--size", type=int, help="a height and width to time instead of the workload's")
    args = parser.parse_args()
    if args.action == "convert":
        args.folder.mkdir(parents=True, exist_ok=True)
        for name in args.workloads:
            convert(name, args.folder)
        return
    print(f"| Workload | Input | Setting | Median ms | Without the network | Error at {CHECKED_SIZE} pixels |")
    print("|---|---|---|---:|---:|---:|")
    for name in args.workloads:
        report(name, args.folder, args.runs, args.size)


if __name__ == "__main__":
    main()
