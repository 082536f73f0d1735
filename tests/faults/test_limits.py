"""Requests past Ferrule's limits are refused at once, and large ones below them take time in proportion."""

import itertools
import os
import resource
import signal
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node

OPSETS = [helper.make_opsetid("", 18), helper.make_opsetid("own", 1)]


def value(name, element=TensorProto.FLOAT, shape=None):
    return helper.make_tensor_value_info(name, element, shape)


def save(nodes, constants=None, shape=(4,), functions=(), result=None):
    arrays = [numpy_helper.from_array(np.array(array), name) for name, array in (constants or {}).items()]
    graph = helper.make_graph(nodes, "test", [value("x", shape=shape)], [value("y", shape=result)], arrays)
    onnx.save(helper.make_model(graph, opset_imports=OPSETS, functions=functions), "m.onnx")


def run_capped(programs, arguments, seconds=5, file_bytes=resource.RLIM_INFINITY, threads=1):
    """Gives the exit status, the message, and the processor time and memory that the command took."""

    def cap():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        for kind, limit in [(resource.RLIMIT_AS, 3 << 30), (resource.RLIMIT_CPU, seconds)]:
            resource.setrlimit(kind, (limit, limit))
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))

    command = [programs / "ferrule", *arguments.split(), "--device", "cpu", "--threads", str(threads)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, preexec_fn=cap) as process:
        message = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    return os.waitstatus_to_exitcode(status), message, usage.ru_utime + usage.ru_stime, usage.ru_maxrss


def loop(depth, steps, source="x", result="y"):
    inside = loop(depth - 1, steps, f"s{depth}", f"t{depth}") if depth > 1 else make_node("Sin", ["s1"], ["t1"])
    inputs = [value(f"i{depth}", TensorProto.INT64, []), value(f"c{depth}", TensorProto.BOOL, []), value(f"s{depth}")]
    body = helper.make_graph([inside], "body", inputs, [inputs[1], value(f"t{depth}")])
    return make_node("Loop", [steps, "", source], [result], body=body)


def doubling_functions():
    def function(level):
        calls = [make_node(f"F{level - 1}", [a], [b], domain="own") for a, b in ["at", "tb"]]
        nodes = calls if level else [make_node("Sin", ["a"], ["b"])]
        return helper.make_function("own", f"F{level}", ["a"], ["b"], nodes, OPSETS)

    save([make_node("F40", ["x"], ["y"], domain="own")], functions=[function(level) for level in range(41)])


def recursive_function():
    call = make_node("F", ["x"], ["y"], domain="own")
    save([call], functions=[helper.make_function("own", "F", ["x"], ["y"], [call], OPSETS)])


def summed(operator, shape):
    save([make_node(operator, ["x", "shape"], ["z"]), make_node("ReduceSum", ["z"], ["y"])], {"shape": shape})


def vast_constant(*nodes):
    """Adds the sum of `c` to the input. The nodes make that from `r`, which counts to 2^39."""
    count = make_node("Range", ["zero", "many", "one"], ["r"])
    total = make_node("ReduceSum", ["c"], ["total"], keepdims=0, name="total")
    numbers = {"zero": 0, "one": 1, "many": 1 << 39}
    constants = {name: np.float32(number) for name, number in numbers.items()} | {"square": [1 << 14] * 2}
    save([count, *nodes, total, make_node("Add", ["x", "total"], ["y"])], constants)


def vast_constant_product():
    ones = make_node("Expand", ["one", "square"], ["m"])
    vast_constant(ones, make_node("MatMul", ["m", "m"], ["c"], name="product"))


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (doubling_functions, "limit of 1000000 nodes"),
        (recursive_function, "call themselves"),
        (lambda: save([loop(4, "n")], {"n": 1000}), "limit of 4194304 primitives"),
        (lambda: summed("Reshape", [1] * 500 + [4]), "501 axes"),
        (lambda: summed("Tile", [1 << 45]), "limit of 1099511627776 elements"),
        (lambda: summed("Expand", [1 << 20, 1 << 20, 4]), "limit of 1099511627776 elements"),
        (lambda: vast_constant(make_node("Sin", ["r"], ["c"])), "past the limit of 1.4e+11; the most are in node"),
        (vast_constant_product, "'product'"),
    ],
)
def test_a_model_past_a_limit_is_refused_at_once(programs, write, words):
    write()
    status, message, _, _ = run_capped(programs, "bench m.onnx")
    assert (status, words in message) == (1, True), message


def test_a_loop_without_end_is_stopped(programs):
    save([loop(1, "n")], {"n": 1 << 60})
    np.save("x.npy", np.zeros(4, np.float32))
    status, message, _, _ = run_capped(programs, "run m.onnx -i x.npy", seconds=60)
    assert (status, "limit of 1048576 steps" in message) == (1, True), message


def test_more_threads_than_memory_allows_are_refused(programs):
    save([make_node("Abs", ["x"], ["y"])])
    status, message, _, _ = run_capped(programs, "bench m.onnx", threads=2000)
    assert (status, "cannot start 2000 threads" in message) == (1, True), message


def test_a_huge_file_and_a_huge_picture_are_refused_at_once(programs):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    save([make_node("Abs", ["x"], ["y"])], shape=[1, 3, "h", "w"])
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 20000, 20000, 1, 0, 0, 0, 0))
    Path("x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(2501 * 20000))))
    assert "limit of 268435456 pixels" in run_capped(programs, "run m.onnx -i x.png")[1]
    os.truncate("m.onnx", (1 << 40) + 1)
    assert "limit of 1099511627776 bytes" in run_capped(programs, "bench m.onnx")[1]
    Path("m.onnx").unlink()


def chain(operator, *weights):
    def write(count):
        names = ["x", *(f"v{i}" for i in range(count - 1)), "y"]
        nodes = [make_node(operator, [names[i], *weights], [names[i + 1]]) for i in range(count)]
        save(nodes, {"w": np.eye(4, dtype=np.float32)}, (4, 4))

    return write


def chain_of_decisions(count):
    """Each condition follows from the one before, and the first from an extent."""

    def branch(operator, source):
        return helper.make_graph([make_node(operator, [source], ["b"])], operator, [], [value("b", shape=["n", 4])])

    names = ["x", *(f"v{i}" for i in range(count // 4 - 1)), "y"]
    nodes = [make_node("Size", ["x"], ["size"]), make_node("Greater", ["size", "limit"], ["c0"])]
    for i, (source, result) in enumerate(itertools.pairwise(names)):
        branches = {"then_branch": branch("Sin", source), "else_branch": branch("Cos", source)}
        nodes += [make_node("Not", [f"c{i}"], [f"c{i + 1}"]), make_node("If", [f"c{i}"], [result], **branches)]
    save(nodes, {"limit": 3}, ["n", 4], result=["n", 4])


@pytest.mark.parametrize("write", [chain("Sin"), chain("Transpose"), chain("MatMul", "w"), chain_of_decisions])
def test_ten_times_the_nodes_take_about_ten_times_as_much(programs, write):
    def cost(count):
        write(count)
        status, message, seconds, memory = run_capped(programs, "bench m.onnx --runs 1 --shape x=4x4", seconds=100)
        assert status == 0, message
        return np.array([seconds, memory])

    ratios = cost(100_000) / cost(10_000)
    assert (ratios < 20).all()


def test_a_full_disk_leaves_the_earlier_file_whole(programs):
    save([make_node("Abs", ["x"], ["y"])], shape=[10_000])
    np.save("x.npy", np.zeros(10_000, np.float32))
    Path("y.npy").write_bytes(b"earlier")
    status, message, _, _ = run_capped(programs, "run m.onnx -i x.npy -o y.npy", file_bytes=1000)
    assert (status, "cannot write 'y.npy'" in message) == (1, True), message
    assert Path("y.npy").read_bytes() == b"earlier"
    assert sorted(path.name for path in Path().iterdir()) == ["m.onnx", "x.npy", "y.npy"]
