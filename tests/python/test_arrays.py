import gc
import threading
import time

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ferrule as fr

TYPES = ["bool", "int8", "uint16", "int32", "uint64", "float16", "float32", "float64"]
TYPES += [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float4_e2m1fn, ml_dtypes.int4]


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


def ending_at(offset, count):
    """Floats that end so many bytes into a page."""
    room = np.zeros(count + 2048, np.float32)
    first = (offset - room.ctypes.data - 4 * count) % 4096 // 4
    return room[first : first + count]


@pytest.mark.parametrize("dtype", TYPES)
def test_types_survive(dtype):
    array = np.array([[0, 1, 2], [3, -2, 1]]).astype(dtype)
    back = fr.Tensor(array).numpy()
    assert back.dtype == array.dtype
    assert_array_equal(back, array)


def test_every_layout_gives_the_same_result(device):
    graph = fr.Graph()
    graph.output("y", graph.input("x", fr.f32, ["m", "n"]) * 2)
    program = fr.compile(graph, device)
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(3, 4)
    for array in [x, x.T, x[::-1], x[:, 1::2], np.broadcast_to(x[0], (2, 4)), x.astype(">f4"), unaligned, x[:0]]:
        assert_array_equal(program(array)[0], array * 2)
    assert_array_equal(program(OnlyDlpack(x.T))[0], x.T * 2)
    assert_array_equal(program(x=fr.Tensor(x, device))[0], x * 2)


def test_the_cpu_works_in_place_unless_an_array_ends_with_its_page(cpu, compiled):
    program = compiled(cpu, lambda x: x + 1, np.zeros(5000, np.float32))
    for offset, copied in [(16, 0), (3840, 0), (3844, 20000), (4096, 20000)]:
        x, y = ending_at(offset, 5000), ending_at(offset, 5000)
        x[:] = np.arange(5000)
        before = cpu.statistics()
        program.run([x], {"y0": y})
        assert_array_equal(y, x + 1)
        assert cpu.statistics().bytes_uploaded - before.bytes_uploaded == copied
        assert cpu.statistics().bytes_downloaded - before.bytes_downloaded == copied


def test_an_array_may_change_as_soon_as_a_call_returns(device, compiled):
    x = ending_at(16, 1 << 20)
    program = compiled(device, lambda x: fr.cumsum(x, 0)[-1], x)
    results = []
    for number in range(8):
        x[:] = number
        results += program(x)
    assert [result.item() for result in results] == [number << 20 for number in range(8)]


def test_views_share_the_tensors_memory_and_keep_it(cpu, compiled):
    x = np.arange(6, dtype=np.float32)
    program = compiled(cpu, lambda x: -x, x)
    (y,) = program(x)
    views = [y.numpy(), np.asarray(y), np.from_dlpack(y)]
    assert len({view.ctypes.data for view in views}) == 1
    assert not any(view.flags.writeable for view in views)
    with pytest.raises(fr.InvalidArgument, match="access"):
        program.run([x], [y])
    for copy in [np.array(y), np.from_dlpack(y, copy=True)]:
        copy[0] = 9
    del y, program
    gc.collect()
    assert_array_equal(views, [-x] * 3)


def test_wrong_arrays_are_refused_by_name(cpu, compiled):
    x = np.zeros(4, np.float32)
    program = compiled(cpu, lambda x: -x, x)
    for call, words in [
        (lambda: program(x.astype(np.float64)), "x0.*f64"),
        (lambda: program(x.astype(np.complex64)), "complex64"),
        (lambda: program(), "x0"),
        (lambda: program(x, x), "2"),
        (lambda: program(x, x0=x), "twice"),
        (lambda: program(z=x), "'z'"),
        (lambda: program.run([x], [x[:]]), "shares"),
        (lambda: program.run([x], [np.broadcast_to(x.copy(), 4)]), "writable"),
        (lambda: program.run([x], [list(x)]), "writable"),
    ]:
        with pytest.raises(fr.InvalidArgument, match=words):
            call()


def test_errors_are_pythons_too():
    with pytest.raises(OSError, match=r"absent\\xff\.onnx"):
        fr.load_onnx("absent\udcff.onnx")
    with pytest.raises(fr.FileError, match="in memory"):
        fr.load_onnx(b"no model")
    with pytest.raises(ValueError, match="abacus"):
        fr.Device.open("abacus")
    with pytest.raises(TypeError, match="tf32"):
        fr.compile(fr.Graph(), fr.Device.open("cpu"), precision="half")


def test_other_threads_run_during_a_call(cpu, compiled):
    x = np.ones((900, 900), np.float64)
    program = compiled(cpu, lambda x: fr.sum(fr.sin(x[:, :, None] + x[0, :24])), x)
    span = []

    def work():
        span.append(time.perf_counter())
        program(x)[0].item()
        span.append(time.perf_counter())

    worker = threading.Thread(target=work)
    worker.start()
    ticks = []
    while worker.is_alive():
        time.sleep(0.001)
        ticks.append(time.perf_counter())
    third = (span[1] - span[0]) / 3
    assert any(span[0] + third < tick < span[1] - third for tick in ticks)
