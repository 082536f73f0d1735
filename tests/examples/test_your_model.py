"""The examples that take the user's model, with small models whose effect is known."""

import wave

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from PIL import Image


def save(text):
    onnx.save(onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 18]>' + text), "m.onnx")


@pytest.mark.parametrize("size", ["h, w", "64, 64"])
def test_stylize_keeps_the_size_of_the_photo(program, size):
    save(f"g (float[n, 3, {size}] x) => (float[n, 3, {size}] y) <float white = {{255}}> {{ y = Sub (white, x) }}")
    ramp = (np.add.outer(np.arange(30), np.arange(45))[..., None] * [1, 2, 3]).astype(np.uint8)
    Image.fromarray(ramp).save("photo.png")
    program("stylize", "m.onnx", "photo.png", "painting.png", "bgr")
    assert_allclose(np.asarray(Image.open("painting.png")), 255 - ramp.astype(int), atol=2)


@pytest.fixture
def sound(programs):
    if not (programs / "denoise").exists():
        pytest.skip("denoise was not built, for want of libsndfile")
    samples = np.random.default_rng(0).integers(-9000, 9000, 100, dtype="<i2")
    with wave.open("noisy.wav", "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return samples


def clean():
    with wave.open("clean.wav") as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2")


def test_denoise_keeps_the_state_between_blocks(program, sound):
    save("g (float[1, 9, 2] x, float[1, 9, 2] s) => (float[1, 9, 2] y, float[1, 9, 2] t) { y = Neg (s) t = Neg (x) }")
    program("denoise", "m.onnx", "noisy.wav", "clean.wav")
    assert_allclose(clean(), np.concatenate([np.zeros(8), sound[:-8]]), atol=2)


def test_denoise_applies_a_mask(program, sound):
    save("g (float[1, 9] x) => (float[1, 9] y) { y = HardSigmoid <alpha = 0.0, beta = 0.5> (x) }")
    program("denoise", "m.onnx", "noisy.wav", "clean.wav")
    assert_allclose(clean(), sound / 2, atol=2)
    assert "needs one at 8000 Hz" in program("denoise", "m.onnx", "noisy.wav", "clean.wav", 8000, status=1).stderr
    assert "would replace" in program("denoise", "m.onnx", "noisy.wav", "noisy.wav", status=1).stderr


def test_block_times_carries_the_state(program):
    save("g (float[2] x, float[2] s) => (float[2] y, float[2] t) { y = Add (x, s) t = Identity (y) }")
    np.save("blocks.npy", np.ones((3, 2), np.float32))
    program("block_times", "m.onnx", "blocks.npy", "times.npy", "results.npy")
    assert np.load("results.npy").tolist() == [1, 1, 2, 2, 3, 3]
    assert np.load("times.npy").shape == (3,)
