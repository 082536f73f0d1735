"""The ONNX back end, the stubs, and the manual's Python."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper, numpy_helper

import ferrule as fr
from ferrule import backend
from manual import ROOT, blocks, pages

NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
CASES = [
    "add_bcast",
    "cast_FLOAT_to_INT4",
    "cast_BFLOAT16_to_FLOAT",
    "cast_FLOAT8E5M2_to_FLOAT",
    "if",
    "top_k",
    "loop11",
]


@pytest.mark.parametrize("name", CASES)
def test_onnxs_own_cases(name):
    folder = NODE_TESTS / f"test_{name}"

    def read(role):
        return [numpy_helper.to_array(onnx.load_tensor(path)) for path in sorted(folder.glob(f"*/{role}_*.pb"))]

    results = backend.prepare(onnx.load(folder / "model.onnx"), "CPU", rtol=0.1).run(read("input"))
    for result, wanted in zip(results, read("output"), strict=True):
        assert result.dtype == wanted.dtype
        assert_allclose(result.astype(float), wanted.astype(float), rtol=1e-6)


def test_nodes_devices_and_refusals():
    x = np.float32([1, -2])
    assert_array_equal(
        backend.run_node(helper.make_node("Clip", ["x", "", "high"], ["y"]), [x, np.float32(0)])["y"], [0, -2]
    )
    assert backend.supports_device("CPU")
    assert not backend.supports_device("CUDA:99")
    assert not backend.is_compatible(onnx.load(NODE_TESTS / "test_string_concat/model.onnx"))


def test_a_model_in_memory_reads_no_file():
    graph = helper.make_graph(
        [helper.make_node("Neg", ["w"], ["y"])], "g", [], [helper.make_empty_tensor_value_info("y")]
    )
    graph.initializer.append(numpy_helper.from_array(np.ones(4, np.float32), "w"))
    onnx.save(helper.make_model(graph), "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    with pytest.raises(fr.FileError, match=r"w\.bin"):
        fr.load_onnx(Path("m.onnx").read_bytes())


def manual_script():
    """All but the blocks that say what else they need, which only have to parse."""
    found = [block for page in pages() for block in blocks(page, "python")]
    for block in found:
        compile(block.code, block.page, "exec")
    Path("script.py").write_text("".join(block.code for block in found if not block.note.startswith("needs")))
    return os.environ | dict.fromkeys(["PYTHONPATH", "MYPYPATH"], str(Path(fr.__file__).parents[1]))


def test_the_manuals_python_runs(demo):
    done = subprocess.run([sys.executable, "script.py"], env=manual_script(), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert Path("large.png").exists()


def test_the_stubs_accept_the_manual_and_find_a_mistake():
    environment = manual_script()
    Path("wrong.py").write_text("import ferrule.backend\n\nferrule.softmax(ferrule.Device.open())\n")
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        f"--cache-dir={ROOT}/.cache/mypy-stubs",
        "script.py",
        "wrong.py",
    ]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert [line.split(":")[:2] for line in done.stdout.splitlines() if ": error:" in line] == [["wrong.py", "3"]], (
        done.stdout
    )
