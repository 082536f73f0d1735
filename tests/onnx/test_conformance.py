"""ONNX's own node tests and the cases of tests/data, on the CPU."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import onnx
import pytest

NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"


@pytest.fixture
def check(ferrule):
    return lambda folder, status: json.loads(ferrule("check --device cpu --json", folder, status=status))["cases"]


def with_verdict(cases, *verdicts):
    return [case for case in cases if case["verdict"] in verdicts]


def freeze(source, target):
    """Copies a node test, with every input but the data made a constant."""
    shutil.copytree(source, target)
    model = onnx.load(target / "model.onnx")
    has_data = not re.search("range|constantofshape|window", source.name)
    for index, port in list(enumerate(model.graph.input))[has_data:]:
        file = target / f"test_data_set_0/input_{index}.pb"
        tensor = onnx.load_tensor(file)
        tensor.name = port.name
        model.graph.initializer.append(tensor)
        file.unlink()
    onnx.save(model, target / "model.onnx")


def test_cases_that_other_runtimes_got_wrong(check, root):
    assert Counter(case["verdict"] for case in check(root / "tests/data/cases", 0)) == {"passed": 15}


def test_node_tests_pass_or_are_refused(check):
    cases = check(NODE_TESTS, 1)
    assert with_verdict(cases, "wrong", "error") == []
    assert len(with_verdict(cases, "passed")) == 1121

    # Many pass a shape or an axis as an input, where real models have a constant.
    for case in with_verdict(cases, "refused"):
        if "known only when the model runs" in case["detail"]:
            folder = Path(case["folder"])
            freeze(folder, Path("frozen", folder.name))
    frozen = check("frozen", 1)
    assert with_verdict(frozen, "wrong", "error") == []
    assert len(with_verdict(frozen, "passed")) == 255
