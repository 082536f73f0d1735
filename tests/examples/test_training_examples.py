"""The examples that train."""

import gzip
import struct
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image


def test_fashion_mnist_learns_files_of_that_form(program):
    labels = np.arange(128, dtype=np.uint8) % 10
    pixels = np.zeros((128, 28, 28), np.uint8)
    pixels[np.arange(128), 2 * labels] = 255
    for part in ["train", "t10k"]:
        header = struct.pack(">4I", 0x803, 128, 28, 28)
        Path(f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(header + pixels.tobytes()))
        Path(f"{part}-labels-idx1-ubyte.gz").write_bytes(
            gzip.compress(struct.pack(">2I", 0x801, 128) + labels.tobytes())
        )
    assert "test accuracy 100%" in program("fashion_mnist", ".", "cpu", 12, "m.onnx").stdout
    scores = onnxruntime.InferenceSession("m.onnx").run(None, {"input": pixels[:10, None]})[0]
    assert list(scores.argmax(1)) == list(range(10))


def test_the_upscaler_learns(program, root):
    photo = root / "examples/upscale/photo.jpg"
    program("train_upscaler", "x2.onnx", "cpu", 25, photo)
    truth = np.float32(Image.open(photo)).transpose(2, 0, 1)[None] / 255
    half = truth.reshape(1, 3, 128, 2, 128, 2).mean(axis=(3, 5))
    restored = onnxruntime.InferenceSession("x2.onnx").run(None, {"photo": half})[0]
    assert np.mean((restored - truth) ** 2) < np.mean((half.repeat(2, 2).repeat(2, 3) - truth) ** 2)


def test_a_picture_is_learnt_in_a_frame_loop(program, programs, require_device, root):
    require_device("vulkan")
    if not (programs / "learn-image").exists():
        pytest.skip("learn-image was not built")
    picture = Image.open(root / "examples/upscale/photo.jpg").resize((24, 16))
    picture.save("picture.png")
    program("learn-image", "picture.png", "learnt.png", 100)
    wanted = np.float32(picture)
    assert np.mean((np.float32(Image.open("learnt.png")) - wanted) ** 2) < wanted.var(axis=(0, 1)).mean() / 4
