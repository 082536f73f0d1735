"""ONNX's own node tests and the cases of tests/data, on every device that is usable here."""

import json
import os
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"

# These expect 1.9e-7, a rounding error of NumPy's transform in f32, where the true value is 0, and allow only 1e-7.
FLAWED = {"test_dft_inverse", "test_dft_inverse_opset19"}


@pytest.fixture(params=["cpu", "vulkan", "cuda"])
def check(request, require_device, program):
    """Gives the outcome of each case in some folders, by name."""
    require_device(request.param)

    def check_some(folders):
        done = program("ferrule", "check", "--device", request.param, "--json", *folders, status=(0, 1))
        return json.loads(done.stdout)["cases"]

    def run(folders):
        with ThreadPoolExecutor(min(os.cpu_count(), 8)) as pool:
            shares = pool.map(check_some, [folders[i : i + 50] for i in range(0, len(folders), 50)])
        return {Path(case["folder"]).name: case for share in shares for case in share}

    return run


def read_refusals():
    """The words that each refusal must contain, by the name of its test."""
    refusals = {}
    for block in (Path(__file__).parent / "refused.txt").read_text().split("\n\n")[1:]:
        words, *names = block.splitlines()
        refusals |= dict.fromkeys(names, words.removesuffix(":"))
    return refusals


def test_cases_that_other_runtimes_got_wrong(check, root):
    assert Counter(case["verdict"] for case in check([root / "tests/data/cases"]).values()) == {"passed": 15}


def test_node_tests_pass_or_are_refused_by_name(check):
    cases = check(sorted(folder for folder in NODE_TESTS.iterdir() if folder.name not in FLAWED))
    assert len(cases) + len(FLAWED) == 1765
    assert [case for case in cases.values() if case["verdict"] in ("wrong", "error")] == []
    refusals = read_refusals()
    assert {name for name, case in cases.items() if case["verdict"] == "refused"} == set(refusals)
    assert [cases[name] for name, words in refusals.items() if words not in cases[name]["detail"]] == []


def test_flawed_node_tests_pass_with_exact_expectations(check):
    for name in FLAWED:
        data = shutil.copytree(NODE_TESTS / name, Path(name)) / "test_data_set_0"
        x, stored = (numpy_helper.to_array(onnx.load_tensor(data / f"{role}_0.pb")) for role in ("input", "output"))
        z = np.fft.ifft(x.astype(np.float64) @ [1, 1j], axis=1)
        exact = np.stack([z.real, z.imag], -1).astype(np.float32)
        assert not np.allclose(exact, stored, rtol=1e-3, atol=1e-7)
        onnx.save_tensor(numpy_helper.from_array(exact), data / "output_0.pb")
    assert {case["verdict"] for case in check(sorted(FLAWED)).values()} == {"passed"}
