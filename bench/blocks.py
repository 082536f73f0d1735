"""Times each block of streaming speech models on one CPU thread, with Ferrule and with ONNX Runtime.

The sound is a noisy voice, which then fades through the subnormal numbers into digital silence. A model's first input
is a frame's magnitudes, or its spectrum with a last axis of 2. Each further input is the output at the same position.

The stream is played several times. "worst" is the slowest block of all plays, which the machine's other work can spoil;
"worst repeatable" takes each block's fastest play first. ONNX Runtime's times include one call from Python.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from accuracy import TOLERANCES, relative_error

Array = NDArray[np.floating]


def open_session(model: Path, flush: bool) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.set_denormal_as_zero", str(int(flush)))
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def make_blocks(shape: list[int], count: int) -> Array:
    """A third each of voice, fading and silence."""
    is_complex = shape[-1] == 2
    length = 2 * (int(np.prod(shape)) // (2 if is_complex else 1) - 1)
    seconds = np.arange(count * length) / 16000
    phase = 2 * np.pi * 150 * seconds + 20 * np.sin(3 * seconds)
    sound = np.random.default_rng(0).normal(0, 0.02, seconds.size)
    for harmonic in range(1, 20):
        sound += 0.2 * np.sin(harmonic * phase) / harmonic
    gains = 10 ** (-48 * np.clip(np.arange(count) * 3 / count - 1, 0, None))
    spectra = np.fft.rfft(sound.reshape(count, length) * np.hanning(length)) * gains[:, None]
    blocks = np.stack([spectra.real, spectra.imag], -1) if is_complex else np.abs(spectra)
    return blocks.astype(np.float32).reshape(count, *shape)


def play_ferrule(program: Path, model: Path, blocks: Array) -> tuple[Array, Array]:
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{name}.npy" for name in ("blocks", "times", "results")]
        np.save(files[0], blocks)
        subprocess.run([program, model, *files], check=True)
        return np.load(files[1]), np.load(files[2])


def play_onnx_runtime(model: Path, blocks: Array, flush: bool) -> tuple[Array, Array]:
    """Binds all memory ahead, with two sets of state that take turns."""
    session = open_session(model, flush)
    inputs, outputs = session.get_inputs(), session.get_outputs()
    block, result = np.zeros_like(blocks[0]), np.zeros_like(blocks[0])
    states = [[np.zeros(port.shape, np.float32) for port in inputs[1:]] for _ in range(2)]
    bindings = [session.io_binding(), session.io_binding()]
    for turn, binding in enumerate(bindings):
        for port, array in zip(inputs, [block, *states[turn]], strict=True):
            binding.bind_ortvalue_input(port.name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
        for port, array in zip(outputs, [result, *states[1 - turn]], strict=True):
            binding.bind_ortvalue_output(port.name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
    times, results = np.zeros(len(blocks)), np.zeros_like(blocks)
    for i in range(len(blocks)):
        block[...] = blocks[i]
        start = time.perf_counter()
        session.run_with_iobinding(bindings[i % 2])
        times[i] = (time.perf_counter() - start) * 1e3
        results[i] = result
    return times, results.ravel()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--program", type=Path, default=Path(__file__).parents[1] / "build/bin/block_times")
    parser.add_argument("--blocks", type=int, default=1500)
    parser.add_argument("--plays", type=int, default=5)
    parser.add_argument("--flush", action="store_true", help="make ONNX Runtime take subnormal numbers as zero too")
    args = parser.parse_args()
    onnxruntime.set_default_logger_severity(3)

    print("| Model | Runtime | Median ms | Worst repeatable ms | Worst ms |\n|---|---|---|---|---|")
    for model in args.models:
        blocks = make_blocks(open_session(model, args.flush).get_inputs()[0].shape, args.blocks)
        runtimes = {
            "Ferrule": partial(play_ferrule, args.program, model, blocks),
            "ONNX Runtime": partial(play_onnx_runtime, model, blocks, args.flush),
        }
        results = []
        for name, play in runtimes.items():
            plays = [play() for _ in range(args.plays)]
            results.append(plays[0][1].astype(np.float64))
            # The first blocks fill the caches, which an application does before it starts.
            times = np.stack([each[10:] for each, _ in plays])
            print(f"| {model.stem} | {name} | {np.median(times):.3f} | {times.min(0).max():.3f} | {times.max():.3f} |")
        if (error := relative_error(results[0], results[1])) > TOLERANCES["f32"]:
            sys.exit(f"{model}: the results differ by {error:.1e}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
