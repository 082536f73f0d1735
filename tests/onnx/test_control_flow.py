"""Control flow, and settings that are computed, in the forms that exporters write, against ONNX Runtime."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest

from data_sets import write_data_set

X = np.arange(12, dtype=np.float32).reshape(4, 3) - 3


def save(text):
    onnx.save(onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 18, "my" : 1]>' + text), "model.onnx")


@pytest.fixture
def agrees(ferrule):
    """Checks the model on each list of inputs, all through one program."""

    def check(text, *calls):
        save(text)
        session = onnxruntime.InferenceSession("model.onnx")
        for number, inputs in enumerate(calls):
            arrays = [np.asarray(value) for value in inputs]
            outputs = session.run(None, {port.name: a for port, a in zip(session.get_inputs(), arrays, strict=True)})
            write_data_set(".", arrays, outputs, number)
        ferrule("check . --device cpu")

    return check


@pytest.fixture
def segments(ferrule):
    return lambda flags: json.loads(ferrule(f"bench model.onnx --device cpu --json --runs 1 {flags}"))["segments"]


def test_a_rank_that_depends_on_a_shape_stays_one_plan(agrees, segments):
    agrees(
        """g (float[n, m] x) => (float[k] y) <int64[1] one = {1}, int64[1] all = {-1}> {
            columns = Shape <start = 1> (x)
            single = Equal (columns, one)
            z = If (single) <then_branch = a () => (float[?] r) { r = Squeeze (x, one) },
                             else_branch = b () => (float[?, ?] r) { r = Transpose (x) }>
            rows = Shape <end = 1> (z)
            factor = CastLike (rows, x)
            scaled = Mul (z, factor)
            y = Reshape (scaled, all)
        }""",
        [X],
        [X[:, :1]],
    )
    assert segments("--shape x=5x1") == 1


def test_branches_on_data_with_weights_of_their_own(agrees, segments):
    agrees(
        """g (float[n, 3] x) => (float[n, ?] y) <float zero = {0}, float[3, 1] w = {1, 2, 3}> {
            total = ReduceSum <keepdims = 0> (x)
            positive = Greater (total, zero)
            y = If (positive) <then_branch = a () => (float[n, 1] r) { r = MatMul (x, w) },
                               else_branch = b () => (float[n, 3] r) { r = Neg (x) }>
        }""",
        [X],
        [-X],
    )
    assert segments("--shape x=5x3") == 2


def test_a_rank_that_depends_on_data(agrees):
    agrees(
        """g (float[4, 3] x, bool flat) => (float y) {
            z = If (flat) <then_branch = a () => (float[?] r) { r = ReduceMax <keepdims = 0> (x) },
                           else_branch = b () => (float[?, ?] r) { r = Abs (x) }>
            y = ReduceSum <keepdims = 0> (z)
        }""",
        [X, True],
        [X, False],
    )


def test_a_shape_from_data_keeps_the_meanings_of_zero_and_minus_one(agrees):
    model = "g (float[n, 3] x, int64[2] s) => (float[?, ?] y) { z = Reshape (x, s) y = Softmax (z) }"
    agrees(model, *([X, shape] for shape in [[2, 6], [0, -1], [-1, 0], [-1, 2]]))


def test_more_settings_than_the_cache_holds(agrees):
    model = "g (float[n, 3] x, float[2] s) => (float[?, ?] y) { z = Exp (x) y = Resize (z, , s) }"
    agrees(model, *([X, np.float32([1, scale])] for scale in [*range(1, 20), 1]))


def test_a_function_with_a_computed_axis(agrees):
    agrees(
        """g (float[n, 3] x, int64[1] a) => (float[?] y) { z = my.Total <keep = 0> (x, a) y = Neg (z) }
        <domain: "my", opset_import: ["" : 18]>
        Total <keep> (x, a) => (y) { b = Neg (a) y = ReduceSum <keepdims: int = @keep> (x, b) }""",
        [X, [1]],
        [X, [2]],
    )


def test_a_loop_over_rows_that_fills_a_sequence_stays_one_plan(agrees, segments):
    agrees(
        """g (float[n, 3] x) => (float[?] y) <int64 zero = {0}, bool yes = {1}> {
            shape = Shape (x)
            n = Gather (shape, zero)
            rows = SplitToSequence <keepdims = 0> (x)
            none = SequenceEmpty ()
            all = Loop (n, yes, none) <body = b (int64 i, bool c, seq(float[3]) old) => (bool d, seq(float[3]) new) {
                d = Identity (c)
                row = SequenceAt (rows, i)
                new = SequenceInsert (old, row, zero)
            }>
            y = ConcatFromSequence <axis = 0> (all)
        }""",
        [X],
        [X[:1]],
    )
    assert segments("--shape x=5x3") == 1


def test_a_loop_that_the_data_ends(agrees):
    agrees(
        """g (float[n] x, int64 most) => (float[?] y, float[?] totals) <float limit = {50}, bool yes = {1}> {
            y, totals = Loop (most, yes, x) <body = b (int64 i, bool c, float[?] old)
                    => (bool d, float[?] new, float t) {
                new = Concat <axis = 0> (old, old)
                t = ReduceSum <keepdims = 0> (new)
                d = Less (t, limit)
            }>
        }""",
        [X[2], 10],
        [X[2], 1],
        [X[2], 0],
    )


def test_a_two_way_lstm_over_any_number_of_steps(agrees, segments):
    random = np.random.default_rng(0)
    w, r = (random.normal(size=(2, 8, n)).astype(np.float32) for n in (3, 2))
    agrees(
        """g (float[t, 2, 3] x, float[2, 8, 3] w, float[2, 8, 2] r, int32[2] n)
                => (float[t, 2, 2, 2] y, float[2, 2, 2] h) {
            y, h = LSTM <direction = "bidirectional", hidden_size = 2> (x, w, r, , n)
        }""",
        [X.reshape(2, 2, 3), w, r, np.int32([2, 1])],
        [np.tile(X, 3).reshape(6, 2, 3) / 9, w, r, np.int32([4, 6])],
    )
    assert segments("--shape x=3x2x3") == 1


def test_random_numbers_before_and_after_a_deferred_node(ferrule, segments):
    save(
        """g (float[n, 1] x) => (float[n] before, float[n] after) {
            noise = RandomUniformLike (x)
            before = Squeeze (noise)
            after = RandomUniformLike (before)
        }"""
    )
    np.save("x.npy", np.zeros((500, 1), np.float32))
    ferrule("run model.onnx --device cpu -i x.npy -o before.npy after.npy")
    before, after = np.load("before.npy"), np.load("after.npy")
    assert 0.4 < after.mean() < 0.6
    assert abs(np.corrcoef(before, after)[0, 1]) < 0.3
    assert segments("--shape x=5x1") == 1


def test_inspect_lists_the_steps_of_every_segment(ferrule):
    save("g (float[5] x) => (int64[1, ?] y) { y = NonZero (x) }")
    plan = json.loads(ferrule("inspect model.onnx --device cpu --json"))["plan"]
    assert {step["segment"] for step in plan["steps"]} == {0, 1}
