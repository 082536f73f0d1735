"""`ferrule run` on tensor files."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from onnx import numpy_helper

import models

X = np.arange(-12, 12, dtype=np.float32).reshape(2, 3, 4)


@pytest.fixture
def two_by_two():
    models.sum_and_difference([2])
    np.save("a.npy", np.float32([5, 7]))
    np.save("b.npy", np.float32([1, 2]))


@pytest.mark.parametrize(
    "files",
    [
        "-i a.npy b.npy -o s.npy d.npy",
        "-i b=b.npy -i a=a.npy -o difference=d.npy -o sum=s.npy",
        "-i b.npy a=a.npy -o d.npy sum=s.npy",
    ],
)
@pytest.mark.usefixtures("two_by_two")
def test_files_go_to_ports_by_name_or_order(ferrule, files):
    ferrule(f"run m.onnx {files}")
    assert np.load("s.npy").tolist() == [6, 9]
    assert np.load("d.npy").tolist() == [4, 5]


@pytest.mark.usefixtures("two_by_two")
def test_an_output_without_a_file_is_shown(ferrule):
    assert ferrule("run m.onnx -i a.npy b.npy -o s.npy").splitlines()[1].endswith("  4, 5")


@pytest.mark.usefixtures("two_by_two")
def test_json_lists_the_outputs(ferrule):
    report = json.loads(ferrule("run m.onnx -i a.npy b.npy -o s.npy --device cpu --json"))
    assert report["device"] == "cpu"
    assert report["outputs"][0] == {"name": "sum", "dtype": "f32", "shape": [2], "file": "s.npy"}


@pytest.mark.parametrize(
    "stored", [np.asfortranarray(X), X.astype(">f4"), X.astype("f8"), X.astype("f2"), np.asfortranarray(X, ">f8")]
)
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_form_of_npy_gives_the_same_result(ferrule, stored, version):
    models.unary("Neg", ["n", 3, 4])
    with Path("x.NPY").open("wb") as file:
        np.lib.format.write_array(file, stored, version)
    ferrule("run m.onnx -i x.NPY -o y.npy")
    assert_array_equal(np.load("y.npy"), -X, strict=True)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_every_element_type_survives_both_kinds_of_file(ferrule, dtype):
    models.unary("Identity", X.shape, dtype=dtype)
    values = (X + 12).astype(dtype)
    np.save("x.npy", values)
    ferrule("run m.onnx -i x.npy -o y.pb")
    assert onnx.load_tensor("y.pb").name == "y"
    assert_array_equal(numpy_helper.to_array(onnx.load_tensor("y.pb")), values, strict=True)
    ferrule("run m.onnx -i y.pb -o y.npy")
    assert_array_equal(np.load("y.npy"), values, strict=True)


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_scalars_and_empty_arrays(ferrule, shape):
    models.unary("Neg", shape)
    np.save("x.npy", np.ones(shape, np.float32))
    ferrule("run m.onnx -i x.npy -o y.npy")
    assert_array_equal(np.load("y.npy"), -np.ones(shape, np.float32), strict=True)
    assert ferrule("run m.onnx -i x.npy").startswith("y  f32")


def test_verify_passes_a_sound_run_and_names_a_node_that_rounding_spoils(program, require_device):
    models.unary("Softmax", [1, 4096], name="soft")
    np.save("x.npy", np.random.default_rng(0).normal(size=(1, 4096)).astype(np.float32))
    line = ["run", "m.onnx", "-i", "x.npy", "--verify"]
    assert "within 0.01" in program("ferrule", *line, "--device", "cpu").stderr
    require_device("vulkan")
    assert "node 'soft'" in program("ferrule", *line, "--device", "vulkan", "--tolerance", "1e-12", status=1).stderr


def test_a_path_may_hold_spaces_and_equals_signs(ferrule):
    models.unary("Neg", X.shape)
    Path("rate=1 é").mkdir()
    np.save("rate=1 é/x.npy", X)
    ferrule("run m.onnx", "-i", "rate=1 é/x.npy", "-o", "y=rate=1 é/y.npy")
    assert_array_equal(np.load("rate=1 é/y.npy"), -X)


def test_an_output_may_replace_the_input(ferrule):
    models.unary("Neg", X.shape)
    np.save("x.npy", X)
    ferrule("run m.onnx -i x.npy -o x.npy")
    assert_array_equal(np.load("x.npy"), -X)
