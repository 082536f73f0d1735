"""That each argument reaches the right place. The library's own tests cover the operators themselves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ferrule as fr

X = np.random.default_rng(1).uniform(0.1, 0.9, (2, 4, 6, 6)).astype(np.float32)
W = np.random.default_rng(2).normal(size=(4, 4, 1, 1)).astype(np.float32)
MIXED = np.einsum("nchw,oc->nohw", X, W[..., 0, 0])
ROWS = X[0, 0]


def normalised(x, axes, epsilon):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def constant(x, array):
    return x.graph.constant(np.asarray(array))


def zeros(*shape):
    return np.zeros(shape, np.float32)


SAME_AS_NUMPY = "abs sign square round floor ceil sqrt exp expm1 log log1p sin cos tan asin acos atan sinh cosh tanh"
CASES = {name: (getattr(fr, name), getattr(np, name)(X)) for name in SAME_AS_NUMPY.split()}
EXPRESSIONS = [
    *["1 - x", "2 / x", "x % 0.25", "2**x", "x**2", "-x", "np.float32(0.5) * x + x", "(x > 0.3) & ~(0.6 <= x)"],
    *["x @ x", "x[1]", "x[-1, ::-2, None, 1:]", "x[..., 2, :-1]", "x[:, np.int64(1)]", "(x == x) ^ (x != 0.5)"],
]
CASES |= {text: (eval(f"lambda x: {text}"), eval(text, {"np": np, "x": X})) for text in EXPRESSIONS}
CASES |= {
    "index by value": (lambda x: x[:, constant(x, [[3, 0]]), 1], X[:, [[3, 0]]][:, :, :, 1]),
    "where": (lambda x: fr.where(x < 0.5, 0, fr.clip(x, 0.6, 0.7)), np.where(X < 0.5, 0, X.clip(0.6, 0.7))),
    "shift": (lambda x: fr.cast(x * 10, fr.i64) << 40, (X * 10).astype(np.int64) << 40),
    "sum": (lambda x: fr.sum(x, (1, -1), keep_dims=True), X.sum((1, -1), keepdims=True)),
    "max": (fr.max, X.max()),
    "cumsum": (lambda x: fr.cumsum(x, 1, reverse=True), X[:, ::-1].cumsum(1)[:, ::-1]),
    "argmin": (lambda x: fr.argmin(x, 2, keep_dims=True), X.argmin(2, keepdims=True)),
    "top_k": (lambda x: fr.top_k(x, 2, smallest=True)[1], X.argsort()[..., :2]),
    "sort": (lambda x: fr.sort(x, descending=True), np.sort(X)[..., ::-1]),
    "einsum": (lambda x: fr.einsum("nchw,oc->nohw", x, constant(x, W[..., 0, 0])), MIXED),
    "pad": (lambda x: fr.pad(x, [2], [1], mode="reflect"), np.pad(X, [(0, 0)] * 3 + [(2, 1)], "reflect")),
    "fill": (lambda x: fr.pad(x[0, 0, 0], [1], [0], fill=-2), np.float32([-2, *ROWS[0]])),
    "conv": (
        lambda x: fr.conv(x, constant(x, W), constant(x, W[0, :, 0, 0]), strides=2),
        (MIXED + W[0])[..., ::2, ::2],
    ),
    "padding": (
        lambda x: fr.conv(x, constant(x, W), padding=([1, 0], [0, 2])),
        np.pad(MIXED, [(0, 0), (0, 0), (1, 0), (0, 2)]),
    ),
    "same": (
        lambda x: fr.max_pool(x[0, 0], [2], strides=1, padding="same"),
        np.maximum(ROWS, ROWS[:, [1, 2, 3, 4, 5, 5]]),
    ),
    "pool": (lambda x: fr.average_pool(x, [2, 3]), X.reshape(2, 4, 3, 2, 2, 3).mean((3, 5))),
    "layer_norm": (lambda x: fr.layer_norm(x, 2, bias=x, epsilon=0.5), normalised(X, (2, 3), 0.5) + X),
    "group_norm": (lambda x: fr.group_norm(x, 4), normalised(X, (2, 3), 1e-5)),
    "rescale": (lambda x: fr.rescale(x, [2]), X.repeat(2, -1)),
    "resize": (lambda x: fr.resize(x, [3], interpolation="linear"), (X[..., ::2] + X[..., 1::2]) / 2),
    "attention": (lambda x: fr.attention(x, x, x, scale=2), softmax(2 * X @ X.swapaxes(2, 3)) @ X),
    "scatter": (
        lambda x: fr.scatter(x[0, 0], constant(x, [1, 1]), x[0, 0, :2], combine="add"),
        ROWS + np.float32([[0], [1], [0], [0], [0], [0]]) * ROWS[:2].sum(0),
    ),
    "lstm": (
        lambda x: fr.lstm(
            x[0, :1], fr.RecurrentWeights(constant(x, zeros(24, 6)), constant(x, zeros(24, 6))), initial_cell=x[0, 0]
        )[2],
        ROWS / 2,
    ),
    "gradients": (lambda x: fr.gradients(fr.sum(x * x * fr.stop_gradient(x)), [x])[0], 2 * X * X),
    "loop": (
        lambda x: fr.loop(4, [x[0, 0] * 0], lambda c, e: ([c[0] + e[0]], [c[0] + e[0]]), sequences=[x[0]])[1][0],
        X[0].cumsum(0),
    ),
    "while": (
        lambda x: fr.while_loop([x / fr.max(x)], lambda c: fr.max(c[0]) < 7, lambda c: ([c[0] * 2], []))[0][0],
        8 * X / X.max(),
    ),
    "if": (lambda x: fr.if_else(fr.max(x) > 1, lambda: [x], lambda: [-x])[0], -X),
}


@pytest.mark.parametrize("name", CASES)
def test_operator(name, cpu, compiled):
    function, wanted = CASES[name]
    result = compiled(cpu, function, X)(X)[0].numpy()
    assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape)
    assert_allclose(result, wanted, rtol=1e-5, atol=1e-5)


def test_open_extents(cpu):
    graph = fr.Graph()
    x = graph.input("x", fr.i32, ["n", 2])
    n = x.shape[0]
    graph.output("y", fr.reshape(x, [2 * n])[: n + 1])
    graph.output("last", x[-1])
    assert x.shape == (fr.Extent("n"), 2)
    assert (2 * n + 2) // 2 - n == 1
    y, last = fr.compile(graph, cpu)(np.arange(6, dtype=np.int32).reshape(3, 2))
    assert_array_equal(y, [0, 1, 2, 3])
    assert_array_equal(last, [4, 5])


def test_mistakes_are_raised_where_they_are_made():
    x = fr.Graph().input("x", fr.i32, [3])
    for mistake, kind in [
        (lambda: x + 0.5, fr.InvalidArgument),
        (lambda: x * np.float32(0.5), fr.InvalidArgument),
        (lambda: x + "a", TypeError),
        (lambda: x[3], IndexError),
        (lambda: x[-4], IndexError),
        (lambda: x[0, 0], IndexError),
        (lambda: x[1.0], TypeError),
        (lambda: bool(x > 0), TypeError),
        (lambda: list(x), TypeError),
        (lambda: fr.loop(2, [x], lambda carried, elements: 1 / 0), ZeroDivisionError),
    ]:
        with pytest.raises(kind):
            mistake()


def test_a_budget_that_is_too_small_names_one_that_fits(cpu):
    graph = fr.Graph()
    x = graph.input("x", fr.f32, [1, 4, 32, 32])
    weights = graph.constant(np.ones((4, 4, 3, 3), np.float32))
    graph.output("y", fr.conv(fr.relu(fr.conv(x, weights)), weights))
    with pytest.raises(fr.OverBudget) as refusal:
        fr.compile(graph, cpu, memory_budget=1)
    least = refusal.value.smallest_budget
    assert 0 < fr.compile(graph, cpu, memory_budget=least).plan().temporary_bytes <= least


def test_nodes_to_keep_in_f32_are_named(device):
    graph = fr.Graph()
    x = graph.input("x", fr.f32, [6, 6])
    graph.output("y", x @ x)
    program = fr.compile(graph, device, precision="f16", f32_nodes=["matmul"])
    assert_allclose(program(ROWS)[0], ROWS @ ROWS, rtol=1e-5)
    with pytest.raises(fr.InvalidArgument, match="no node 'conv'"):
        fr.compile(graph, device, f32_nodes=["conv"])


def test_state(device):
    graph = fr.Graph()
    total = graph.state("total", np.float32(0))
    following = total + graph.parameter("gain", np.float32(1)) * graph.input("x", fr.f32, [])
    graph.update(total, following)
    graph.output("y", following)
    program = fr.compile(graph, device)
    state = fr.State(program)
    assert float(program(state, np.float32(2))[0]) == 2
    state["gain"] = np.float32(10)
    state.save("state.safetensors")
    assert float(program(state, x=np.float32(3))[0]) == 32
    state.load("state.safetensors")
    assert (state["total"].item(), state["gain"].item()) == (2, 10)
