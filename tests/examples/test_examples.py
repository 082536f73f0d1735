import runpy
import shutil

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import numpy_helper
from PIL import Image


@pytest.fixture
def folder(root):
    return root / "examples/upscale"


def assert_is_lanczos(path, photo):
    """Pillow's filter treats the border otherwise, so that is left out."""
    size = (photo.width * 2, photo.height * 2)
    channels = [channel.convert("F").resize(size, Image.Resampling.LANCZOS) for channel in photo.split()]
    wanted = np.stack(channels, axis=-1).clip(0, 255)
    assert_allclose(np.asarray(Image.open(path))[6:-6, 6:-6], wanted[6:-6, 6:-6], atol=1)


@pytest.fixture
def photo(folder):
    picture = Image.open(folder / "photo.jpg").crop((0, 0, 201, 135))
    picture.save("photo.png")
    return picture


def test_tour(program, folder, photo):
    shutil.copy(folder / "lanczos-x2.onnx", "x2.onnx")
    assert program("tour").stdout.startswith("last sum: 20\nafter the write: 28\n")
    assert_is_lanczos("large.png", photo)


@pytest.mark.parametrize("device", ["cpu", "auto"])
def test_tiled_product(program, device):
    assert program("tiled_product", device).stdout.startswith("3150 of 3150 elements match")


def test_upscale(program, folder, photo):
    done = program("upscale", folder / "lanczos-x2.onnx", "photo.png", "large.png", "both.png")
    assert "ms from 201 x 135 to 402 x 270" in done.stdout
    assert_is_lanczos("large.png", photo)
    both = np.asarray(Image.open("both.png"))
    assert_array_equal(both[:, :402], np.asarray(photo).repeat(2, 0).repeat(2, 1))
    assert_array_equal(both[:, -402:], np.asarray(Image.open("large.png")))


def test_upscale_names_a_missing_photo(program, folder):
    assert (
        "absent.png" in program("upscale", folder / "lanczos-x2.onnx", "absent.png", "a.png", "b.png", status=1).stderr
    )


def test_the_bundled_model_is_what_its_script_writes(folder):
    made = runpy.run_path(str(folder / "make_model.py"))["make_model"]().graph
    bundled = onnx.load(folder / "lanczos-x2.onnx").graph
    assert list(made.node) == list(bundled.node)
    for ours, theirs in zip(made.initializer, bundled.initializer, strict=True):
        assert_allclose(numpy_helper.to_array(ours), numpy_helper.to_array(theirs), atol=1e-7)
