"""Runs an ONNX model on a picture with `ferrule run` and with ONNX Runtime, and prints the error of each output.

Each side turns the picture into a tensor by itself. Give a PNG, because JPEG decoders differ by a step or two.
Flags that are not listed here go to `ferrule run`. The exit status is 1 if an output is beyond the tolerance.
"""

import argparse
import subprocess
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image, ImageOps

from accuracy import TOLERANCES, relative_error

ELEMENT_TYPES = {"tensor(float16)": np.float16, "tensor(float)": np.float32, "tensor(double)": np.float64}


def numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def load_picture(args: argparse.Namespace, port: onnxruntime.NodeArg) -> NDArray[np.floating]:
    planar = port.shape[1] in (1, 3)
    picture = ImageOps.exif_transpose(Image.open(args.picture))
    levels = np.asarray(picture.convert("RGB"), np.float64) / 255
    if port.shape[1 if planar else 3] == 1:
        levels = levels @ np.array([[0.299], [0.587], [0.114]])
    if args.channel_order == "bgr":
        levels = levels[..., ::-1]
    low, high = numbers(args.range)
    values = (low + levels * (high - low) - numbers(args.mean)) / numbers(args.deviation)
    return np.ascontiguousarray(values.transpose(2, 0, 1) if planar else values, ELEMENT_TYPES[port.type])[None]


def run_ferrule(args: argparse.Namespace, flags: list[str], count: int) -> list[NDArray[np.floating]]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{i}.npy" for i in range(count)]
        command = [args.ferrule, "run", args.model, "-i", args.picture, "-o", *paths, *flags]
        command += [f"--range={args.range}", f"--mean={args.mean}", f"--deviation={args.deviation}"]
        command += [f"--channel-order={args.channel_order}"]
        command += [f"--precision={args.precision}"] if args.precision else []
        if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode != 0:
            sys.exit("ferrule failed")
        return [np.load(path).astype(np.float64) for path in paths]


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("model", help="an ONNX model whose one input is a batch of pictures")
    parser.add_argument("picture")
    parser.add_argument("--ferrule", default=str(Path(__file__).parents[1] / "build/bin/ferrule"), metavar="PATH")
    parser.add_argument("--precision", choices=TOLERANCES, help="by default, the model's own")
    parser.add_argument("--range", default="0,1")
    parser.add_argument("--mean", default="0")
    parser.add_argument("--deviation", default="1")
    parser.add_argument("--channel-order", choices=["rgb", "bgr"], default="rgb")
    parser.add_argument(
        "--absolute", metavar="PATTERN", default="", help="outputs near zero, to judge by their largest absolute error"
    )
    return parser.parse_known_args()


def main() -> int:
    args, flags = parse_arguments()
    onnxruntime.set_default_logger_severity(3)
    session = onnxruntime.InferenceSession(args.model, providers=["CPUExecutionProvider"])
    (port,) = session.get_inputs()
    results = run_ferrule(args, flags, len(session.get_outputs()))
    wanted = [result.astype(np.float64) for result in session.run(None, {port.name: load_picture(args, port)})]
    tolerance = TOLERANCES["f16" if port.type == "tensor(float16)" else args.precision or "f32"]

    failures = 0
    for output, got, want in zip(session.get_outputs(), results, wanted, strict=True):
        if fnmatchcase(output.name, args.absolute) and got.shape == want.shape:
            kind, error = "absolute", float(np.abs(got - want).max())
        else:
            kind, error = "relative", relative_error(got, want)
        passed = error < tolerance
        failures += not passed
        print(
            f"{'ok' if passed else 'WRONG':5} {output.name:20} {kind} error {error:.1e} (limit {tolerance:.0e});"
            f" largest value {got.max():.4g} at {got.argmax()}"
        )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
