import re
import shutil

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image


@pytest.fixture
def folder(root):
    return root / "examples/upscale"


def doubled(folder, picture):
    """What ONNX Runtime makes of a picture with the bundled model."""
    planes = np.float32(picture).transpose(2, 0, 1)[None] / 255
    large = onnxruntime.InferenceSession(folder / "x2.onnx").run(None, {"photo": planes})[0]
    return (large[0].transpose(1, 2, 0).clip(0, 1) * 255).round()


def bicubic(picture, size):
    """In floats, because Pillow rounds bytes between the two axes."""
    channels = [channel.convert("F").resize(size, Image.Resampling.BICUBIC) for channel in picture.split()]
    return Image.fromarray(np.uint8(np.stack(channels, axis=-1).clip(0, 255).round()))


def psnr(picture, truth):
    return 10 * np.log10(255**2 / np.mean((np.float64(picture) - np.float64(truth)) ** 2))


@pytest.fixture
def photo(folder):
    picture = Image.open(folder / "photo.jpg").crop((0, 0, 201, 135))
    picture.save("photo.png")
    return picture


def test_tour(program, folder, photo):
    shutil.copy(folder / "x2.onnx", "x2.onnx")
    assert program("tour").stdout.startswith("last sum: 20\nafter the write: 28\n")
    assert_allclose(np.asarray(Image.open("large.png")), doubled(folder, photo), atol=1)


@pytest.mark.parametrize("device", ["cpu", "auto"])
def test_tiled_product(program, device):
    assert program("tiled_product", device).stdout.startswith("3150 of 3150 elements match")


def test_upscale(program, folder, photo):
    done = program("upscale", folder / "x2.onnx", "photo.png", "large.png", "both.png")
    assert "ms from 201 x 135 to 402 x 270" in done.stdout
    assert_allclose(np.asarray(Image.open("large.png")), doubled(folder, photo), atol=1)
    both = np.asarray(Image.open("both.png"))
    assert_allclose(both[:, :402], np.float32(bicubic(photo, (402, 270))), atol=1)
    assert_array_equal(both[:, -402:], np.asarray(Image.open("large.png")))


def test_upscale_names_a_missing_photo(program, folder):
    assert "absent.png" in program("upscale", folder / "x2.onnx", "absent.png", "a.png", "b.png", status=1).stderr


def test_the_bundled_model_beats_bicubic_and_the_demo_says_by_how_much(program, folder):
    report = program("upscale", folder / "x2.onnx", folder / "photo.jpg", "large.png", "both.png").stdout
    truth = Image.open(folder / "photo.jpg")
    half = bicubic(truth, (128, 128))
    network, plain = psnr(doubled(folder, half), truth), psnr(bicubic(half, truth.size), truth)
    assert network > plain + 1
    assert_allclose([float(figure) for figure in re.findall(r"([\d.]+) dB", report)], [network, plain], atol=0.05)


def test_upscale_takes_a_single_pixel(program, folder):
    Image.new("RGB", (1, 1)).save("dot.png")
    assert "to 2 x 2" in program("upscale", folder / "x2.onnx", "dot.png", "a.png", "b.png").stdout
