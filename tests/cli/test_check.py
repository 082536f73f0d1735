"""`ferrule check`."""

import json
from pathlib import Path

import numpy as np
import pytest

import models
from data_sets import write_data_set


def make_case(folder, x, expected, operator="Neg", data_set=0):
    write_data_set(folder, [x], [expected], data_set)
    models.unary(operator, x.shape, f"{folder}/model.onnx", x.dtype)


@pytest.mark.parametrize(
    ("x", "expected", "passes"),
    [
        (np.float32([1000]), np.float32([-1000.9]), True),
        (np.float32([1000]), np.float32([-1001.1]), False),
        (np.float32([np.nan, np.inf]), np.float32([np.nan, -np.inf]), True),
        (np.float32([np.nan]), np.float32([0]), False),
        (np.float32([0]), np.float32([np.nan]), False),
        (np.float32([1]), np.float32([-np.inf]), False),
        (np.float32([1]), np.float32([[-1]]), False),
        (np.float32([1]), np.float64([-1]), False),
        (np.int64([2**60 + 1]), np.int64([-(2**60) - 1]), True),
        (np.int64([2**60 + 1]), np.int64([-(2**60)]), False),
    ],
)
def test_what_counts_as_equal(ferrule, x, expected, passes):
    make_case("case", x, expected)
    lines = ferrule("check case", status=0 if passes else 1).splitlines()
    assert lines[0].startswith("passed" if passes else "wrong")
    assert lines[-1] == ("1 passed, 0 failed" if passes else "0 passed, 1 failed")


def test_data_json_sets_the_tolerance(ferrule):
    make_case("case", np.float32([100]), np.float32([-101]))
    Path("case/data.json").write_text('{"rtol": 0.02, "model_name": "case"}')
    assert ferrule("check case").endswith("1 passed, 0 failed\n")
    Path("case/data.json").write_text('{"rtol": 0.02,')
    assert "data.json" in ferrule("check case", status=1)


def test_every_data_set_counts(ferrule):
    make_case("case", np.float32([1]), np.float32([-1]))
    make_case("case", np.float32([1]), np.float32([1]), data_set=1)
    assert "test_data_set_1, output 'y'" in ferrule("check case", status=1)


def test_cases_are_found_below_a_folder_and_their_failures_told_apart(ferrule):
    one = np.float32([1])
    make_case("all/a", one, -one)
    make_case("all/b", one, one)
    make_case("all/more/c", one, one, operator="StringNormalizer")
    make_case("all/more/d", one, -one)
    make_case("all/more/e", one, -one)
    Path("all/more/d/test_data_set_0/output_0.pb").unlink()
    Path("all/more/e/model.onnx").unlink()
    report = json.loads(ferrule("check all --json", status=1))
    assert [case["verdict"] for case in report["cases"]] == ["passed", "wrong", "refused", "error", "error"]
    assert ferrule("check all", status=1).endswith("1 wrong, 1 refused, 2 with an error\n1 passed, 4 failed\n")


def test_nothing_to_check_is_a_failure(refused):
    Path("empty").mkdir()
    refused("check empty", "'empty'", "no test case")
    refused("check absent", "'absent'", "No such file")
