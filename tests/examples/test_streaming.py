"""The examples of tensors and state, and the benchmark of the runtime, on each back end."""

import json
import re

import pytest


@pytest.fixture(params=["cpu", "vulkan", "cuda"])
def device(request, ferrule):
    listed = json.loads(ferrule("devices --json"))["devices"]
    found = [entry for entry in listed if entry["id"].startswith(request.param)]
    if not found[0]["usable"]:
        pytest.skip(found[0]["detail"])
    return found[0]["id"]


def test_abs_and_add(program, device):
    assert program("abs_add", device).stdout.split() == ["11", "22", "33", "14", "25", "36"]


def test_the_fir_filter_matches_a_plain_loop_and_uploads_only_samples(program, device):
    output = program("fir", device).stdout
    assert output.startswith(f"200000 samples on {device}, {0 if device == 'cpu' else 800000} bytes uploaded\n")
    assert float(output.split()[-1]) < 1e-5


def test_a_steady_stream_allocates_nothing(program, device, monkeypatch):
    monkeypatch.delenv("FERRULE_VULKAN_TEST", raising=False)  # The validation layer allocates.
    output = program("bench_runtime", "fir", device, 17000, 8).stdout
    assert set(re.findall(r"(\d+) heap and (\d+) device", output)) == {("0", "0")}, output


def test_the_benchmark_of_overlap_runs(program, device):
    assert "all at once: " in program("bench_runtime", "overlap", device, 17000, 8).stdout


def test_the_benchmark_sees_allocations_where_there_are_some(program, root):
    output = program(
        "bench_runtime", "launch", "cpu", root / "tests/data/cases/zero_pad_then_maxpool/model.onnx", 8
    ).stdout
    heap, buffers = re.search(r"into new tensors: (\d+) heap and (\d+) device", output).groups()
    assert min(int(heap), int(buffers)) >= 8
