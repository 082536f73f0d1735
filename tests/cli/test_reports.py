"""`ferrule devices`, `bench` and `inspect`."""

import json
import re

import numpy as np
import pytest

import models

AWKWARD_NAME = 'say "hi" \\N &lt; {}\n\x1b[2J é'


def test_devices_lists_the_cpu_and_gives_reasons(ferrule):
    devices = json.loads(ferrule("devices --json"))["devices"]
    assert any(device["id"] == "cpu" and device["usable"] for device in devices)
    assert any(device["id"].startswith("cuda") for device in devices)
    assert all(device["detail"] for device in devices)
    assert re.search(r"^cpu +usable", ferrule("devices"), re.MULTILINE)


def test_bench_reports_times_and_sizes(ferrule):
    models.unary("Neg", ["n", 100])
    report = json.loads(ferrule("bench m.onnx --shape x=1000x100 --json"))
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p99_ms"]
    assert report["compile_ms"] > 0
    assert (report["runs"], report["kernels"], report["temporary_bytes"]) == (60, 1, 0)


def test_bench_can_take_files_and_write_its_results(ferrule):
    models.unary("Neg", ["n"])
    np.save("x.npy", np.float32([1, 2]))
    assert "over 3 runs" in ferrule("bench m.onnx -i x.npy -o y.npy --runs 3 --no-cache --reproducible")
    assert np.load("y.npy").tolist() == [-1, -2]


def test_random_inputs_fill_the_whole_tensor(ferrule):
    models.unary("Neg", [200_000])
    ferrule("bench m.onnx -o y.npy --runs 1")
    assert np.load("y.npy")[-3000:].std() == pytest.approx(1, abs=0.1)


def test_bench_needs_shapes_that_fit(refused):
    models.unary("Neg", ["n", 3])
    refused("bench m.onnx", "'x'", "[n, 3]", "--shape")
    refused("bench m.onnx --shape 2x4", "'x'", "[n, 3]", "[2, 4]")
    refused("bench m.onnx --shape z=2x3", "'z'", "'x'")
    refused("bench m.onnx --shape 9000000000000000000x3")


def test_inspect_shows_the_ports_of_a_model_with_open_extents(ferrule):
    models.unary("Neg", ["n", 3])
    assert json.loads(ferrule("inspect m.onnx --json")) == {
        "inputs": [{"name": "x", "dtype": "f32", "shape": ["n", 3]}],
        "outputs": [{"name": "y", "dtype": "f32", "shape": ["n", 3]}],
    }


def test_inspect_shows_each_step(ferrule):
    models.unary("Neg", ["n", 3], name="flip")
    (step,) = json.loads(ferrule("inspect m.onnx --shape 1000x3 --json"))["plan"]["steps"]
    assert (step["sources"], step["bytes_read"], step["bytes_written"]) == (["flip"], 12000, 12000)
    assert step["ms"] > 0
    assert re.search(r"^0 +\d+\.\d+ .*generated.* flip$", ferrule("inspect m.onnx --shape 1000x3"), re.MULTILINE)


def test_names_stay_text(ferrule):
    models.unary("Neg", [3], name=AWKWARD_NAME)
    assert json.loads(ferrule("inspect m.onnx --json"))["plan"]["steps"][0]["sources"] == [AWKWARD_NAME]
    assert json.loads(ferrule("inspect m.onnx --trace"))["traceEvents"][0]["args"]["sources"] == AWKWARD_NAME
    assert r'say \"hi\" \\N &amp;lt; {}\\x0a\\x1b[2J é"];' in ferrule("inspect m.onnx --dot")
    assert r"{}\x0a\x1b[2J é" in ferrule("inspect m.onnx")
