"""`--memory-budget`."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
from onnx import helper, numpy_helper

import models

MIB = 2**20
# A child's peak starts from its parent's, so the parent must be small.
PEAK_OF_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


def two_layers(channels, normalized=False):
    """Convolutions from one channel to `channels` and back, on an image of any size."""
    random = np.random.default_rng(0)

    def weights(name, shape):
        values = numpy_helper.from_array(random.standard_normal(shape, np.float32) / 8)
        return helper.make_node("Constant", [], [name], value=values)

    nodes = [weights("w1", (channels, 1, 3, 3)), weights("w2", (1, channels, 3, 3)), weights("s", (channels,))]
    nodes.append(helper.make_node("Conv", ["x", "w1"], ["a"], pads=[1] * 4))
    if normalized:
        nodes.append(helper.make_node("InstanceNormalization", ["a", "s", "s"], ["b"], "norm"))
    else:
        nodes.append(helper.make_node("Relu", ["a"], ["b"]))
    nodes.append(helper.make_node("Conv", ["b", "w2"], ["y"], pads=[1] * 4))
    models.save(nodes, {"x": [1, 1, "h", "w"]}, {"y": [1, 1, "h", "w"]})


def test_a_run_in_tiles_gives_the_same_file(ferrule):
    two_layers(16)
    np.save("x.npy", np.random.default_rng(1).standard_normal((1, 1, 75, 90), np.float32))
    ferrule("run m.onnx -i x.npy -o whole.npy")
    ferrule("run m.onnx -i x.npy -o tiled.npy --memory-budget 100K")
    assert np.load("tiled.npy") == pytest.approx(np.load("whole.npy"), abs=1e-5)
    assert "(tile 1 of " in ferrule("inspect m.onnx --shape 1x1x75x90 --runs 1 --memory-budget 100KiB")


def test_the_process_takes_what_the_plan_reports(programs):
    def measure(side):
        line = f"bench m.onnx --device cpu --shape 1x1x{side}x{side} --runs 1 --json --memory-budget 64M"
        command = [sys.executable, "-S", "-c", PEAK_OF_CHILD, programs / "ferrule", *line.split()]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return json.loads(done.stdout)["temporary_bytes"], int(done.stderr) * 1024

    two_layers(64)
    (_, idle), (reported, peak) = measure(64), measure(1024)
    assert 32 * MIB < reported <= 64 * MIB
    # Without a budget it takes 256 MiB. The input and the output are 4 MiB each.
    assert peak - idle == pytest.approx(reported + 8 * MIB, abs=16 * MIB)


def test_the_error_gives_a_budget_that_works(program, ferrule):
    two_layers(16, normalized=True)
    line = "bench m.onnx --shape 1x1x64x64 --runs 1 --json --memory-budget"
    message = program("ferrule", *line.split(), "64K", status=1).stderr
    assert "node 'norm' looks at all of" in message
    smallest = int(re.search(r"the smallest budget that would is (\d+)", message)[1])
    assert json.loads(ferrule(line, smallest))["temporary_bytes"] <= smallest


@pytest.mark.parametrize("size", ["much", "-1", "5X", ""])
def test_what_is_no_size_is_wrong_usage(program, size):
    assert "--memory-budget" in program("ferrule", "bench", "m.onnx", "--memory-budget", size, status=2).stderr
