"""Trained models that others published, on a picture, on every device, against ONNX Runtime."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

BYTES_IN_BGR = ["--range", "0,255", "--channel-order", "bgr"]


def photo(root, side):
    return Image.open(root / "examples/upscale/photo.jpg").resize((side, side))


def seven(_root, side):
    picture = Image.new("L", (side, side))
    ImageDraw.Draw(picture).line([(7, 7), (21, 7), (12, 23)], fill=255, width=3)
    return picture


@pytest.mark.parametrize("device", ["cpu", "cuda", "vulkan"])
@pytest.mark.parametrize(
    ("name", "draw", "side", "flags"),
    [
        ("squeezenet-f16", photo, 224, [*BYTES_IN_BGR, "--mean", "104,117,123"]),
        ("style-candy", photo, 720, BYTES_IN_BGR),
        ("mnist", seven, 28, ["--range", "0,255"]),
        ("yunet", photo, 256, [*BYTES_IN_BGR, "--absolute", "obj_*"]),
    ],
)
def test_matches_onnx_runtime(root, program, require_device, device, name, draw, side, flags):
    model = Path(os.environ.get("FERRULE_MODELS", "")) / f"{name}.onnx"
    if not model.is_file():
        pytest.skip("FERRULE_MODELS names no folder with the published models")
    require_device(device)
    listing = program("ferrule", "devices", "--json")
    found = [entry for entry in json.loads(listing.stdout)["devices"] if entry["id"].startswith(device)]
    if side > 512 and all("in software" in entry["detail"] for entry in found):
        pytest.skip("a picture of this size takes a software device many minutes")
    draw(root, side).save("picture.png")
    command = [sys.executable, root / "bench/compare.py", model, "picture.png", "--ferrule", listing.args[0]]
    done = subprocess.run([*command, "--device", device, "--reproducible", *flags], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
