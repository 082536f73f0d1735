"""`ferrule run` on pictures, against Pillow."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageOps

import models

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 10, 4), np.uint8)
RGB = PIXELS[..., :3]
PLANES = RGB.transpose(2, 0, 1)
GREY = RGB @ np.array([0.299, 0.587, 0.114])


@pytest.fixture
def load(ferrule):
    """The tensor that a model of the given input gets from a picture."""

    def run(picture, shape=(1, 3, "h", "w"), flags="", dtype=np.float32):
        models.unary("Identity", shape, dtype=dtype)
        ferrule(f"run m.onnx -i {picture} -o y.npy {flags}")
        return np.load("y.npy")

    return run


def planes(picture):
    return np.asarray(picture.convert("RGB")).transpose(2, 0, 1)[None] / 255


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_every_kind_of_png(load, mode):
    picture = Image.fromarray(PIXELS if "A" in mode else RGB).convert(mode)
    picture.save("in.PNG")
    assert_allclose(load("in.PNG"), planes(picture), atol=1e-7)


def test_16_bits_are_kept(load):
    levels = np.arange(60, dtype=np.uint16).reshape(6, 10) * 1001
    Image.fromarray(levels).save("in.png")
    assert_allclose(load("in.png", [1, 1, 6, 10])[0, 0], levels / 65535, atol=1e-7)


@pytest.mark.parametrize(("mode", "progressive"), [("RGB", False), ("RGB", True), ("L", False), ("CMYK", False)])
def test_every_kind_of_jpeg(load, mode, progressive):
    Image.fromarray(RGB).convert(mode).save("in.JPEG", progressive=progressive, subsampling=0)
    assert_allclose(load("in.JPEG"), planes(Image.open("in.JPEG")), atol=3 / 255)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("byte_order", "<>")
def test_a_jpeg_is_turned_upright(load, orientation, byte_order):
    exif = Image.Exif()
    exif.endian = byte_order
    exif[ExifTags.Base.Make] = "camera"
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(RGB).save("in.jpg", exif=exif, subsampling=0)
    assert_allclose(load("in.jpg"), planes(ImageOps.exif_transpose(Image.open("in.jpg"))), atol=3 / 255)


def test_the_contents_decide_between_png_and_jpeg(load):
    Image.fromarray(RGB).save("in.jpg", format="PNG")
    assert_allclose(load("in.jpg")[0], PLANES / 255, atol=1e-7)


@pytest.mark.parametrize(
    ("shape", "flags", "wanted"),
    [
        (["n", 3, 6, 10], "", PLANES[None]),
        ([1, "h", "w", 3], "", RGB[None]),
        ([1, 4, 6, 10], "", PIXELS.transpose(2, 0, 1)[None]),
        ([1, 6, 10, 4], "--channel-order bgr", PIXELS[None, ..., [2, 1, 0, 3]]),
        ([3, 6, 10], "", PLANES),
        ([6, 10, 3], "", RGB),
        ([1, 1, 6, 10], "", GREY[None, None]),
        ([1, 6, 10, 1], "", GREY[None, ..., None]),
        ([6, 10], "", GREY),
        (["n", "h", "w", "c"], "--layout nhwc", RGB[None]),
    ],
)
def test_the_model_decides_the_layout(load, ferrule, shape, flags, wanted):
    Image.fromarray(PIXELS).save("in.png")
    got = load("in.png", shape, flags)
    assert got.shape == wanted.shape
    assert_allclose(got, wanted / 255, atol=1e-7)

    ferrule(f"run m.onnx -i in.png -o out.png {flags}")
    saved = Image.open("out.png")
    assert_allclose(np.asarray(saved), {"L": GREY, "RGB": RGB, "RGBA": PIXELS}[saved.mode], atol=0.501)
    assert np.asarray(saved).size == wanted.size


def test_integers_run_to_255(load):
    Image.fromarray(RGB).save("in.png")
    assert_array_equal(load("in.png", [1, 6, 10, 3], dtype=np.uint8), RGB[None], strict=True)


def test_range_mean_deviation_and_order(load, ferrule):
    Image.fromarray(RGB).save("in.png")
    flags = "--range -1,1 --mean -0.1,0.2,0.3 --deviation 2 --channel-order bgr"
    wanted = (RGB[..., ::-1] / 127.5 - 1 - [-0.1, 0.2, 0.3]) / 2
    assert_allclose(load("in.png", [1, 6, 10, 3], flags)[0], wanted, atol=1e-6)
    ferrule(f"run m.onnx -i in.png -o out.png {flags}")
    assert_array_equal(np.asarray(Image.open("out.png")), RGB)


def test_outputs_can_have_a_format_of_their_own(ferrule):
    Image.fromarray(RGB).save("in.png")
    models.unary("Neg", [1, 3, 6, 10])
    ferrule("run m.onnx -i in.png -o out.png --range 0,255 --output-range 0,-255 --output-channel-order bgr")
    assert_array_equal(np.asarray(Image.open("out.png")), RGB[..., ::-1])


def test_a_saved_jpeg_is_close(ferrule, root):
    photo = root / "examples/upscale/photo.jpg"
    models.unary("Identity", [1, 3, "h", "w"])
    ferrule("run m.onnx -o out.JPG -i", photo)
    assert Image.open("out.JPG").format == "JPEG"
    assert np.abs(planes(Image.open("out.JPG")) - planes(Image.open(photo))).mean() < 2 / 255


@pytest.mark.parametrize("name", ["in.png", "in.jpg"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
def test_a_cut_off_picture_is_refused(refused, root, name, kept):
    Image.open(root / "examples/upscale/photo.jpg").save(name)
    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: int(len(whole) * kept)])
    models.unary("Identity", [1, 3, "h", "w"])
    refused(f"run m.onnx -i {name} -o out.png", name)


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ([1, 3, 224, 320], ["10 x 6 pixels", "320 x 224"]),
        ([1, 9, 6, 10], ["[1, 9, 6, 10]", "not one picture"]),
        ([8, 3, 6, 10], ["[8, 3, 6, 10]", "not one picture"]),
        (["n", "c", "h", "w"], ["--layout"]),
    ],
)
def test_a_picture_that_does_not_fit_is_refused(refused, shape, words):
    Image.fromarray(RGB).save("in.png")
    models.unary("Identity", shape)
    refused("run m.onnx -i in.png", "in.png", "'x'", *words)
