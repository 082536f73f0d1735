import numpy as np
import pytest

import ferrule as fr

torch = pytest.importorskip("torch", reason="PyTorch is not installed")

COUNT = 1 << 22
# Cycles of the GPU's clock: about 50 ms, in which the host runs far ahead.
DELAY = 100_000_000


@pytest.fixture(scope="module")
def cuda():
    if not torch.cuda.is_available():
        pytest.skip("PyTorch cannot use CUDA")
    return fr.Device.open("cuda:0", cache=False)


@pytest.fixture(scope="module")
def slow_double(cuda):
    """Reads x only after milliseconds of other work."""
    graph = fr.Graph()
    x = graph.input("x", fr.f32, [COUNT])
    busy = graph.constant(np.full((2048, 2048), 1 / 2048, np.float32)) + x[0] * 0
    for _ in range(40):
        busy = busy @ busy
    graph.output("y", x * fr.round(busy[0, 0] * 4096))
    program = fr.compile(graph, cuda, reproducible=True)
    program(torch.ones(COUNT, device="cuda"))[0].ready().wait()
    return program


@pytest.fixture(params=["default", "side"])
def stream(request, cuda):
    with torch.cuda.stream(torch.cuda.Stream() if request.param == "side" else torch.cuda.default_stream()):
        yield torch.cuda.current_stream()
    torch.cuda.synchronize()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64, torch.bool])
def test_host_tensors_go_both_ways(dtype):
    x = torch.arange(6).reshape(2, 3).to(dtype).T
    tensor = fr.Tensor(x)
    back = torch.from_dlpack(tensor)
    assert torch.equal(back, x)
    assert back.data_ptr() == tensor.numpy().ctypes.data


def test_a_call_is_in_stream_order_and_moves_nothing(cuda, slow_double, stream):
    x = torch.zeros(COUNT, device="cuda")
    # PyTorch loads each kernel at its first use, and blocks for that.
    torch.cuda._sleep(1)
    x.fill_(0).add(1)
    before = cuda.statistics()
    torch.cuda._sleep(DELAY)
    x.fill_(3)
    (y,) = slow_double(x)
    x.fill_(-1)
    z = torch.from_dlpack(y) + 1
    assert not stream.query()
    assert torch.equal(z, torch.full_like(z, 7))
    after = cuda.statistics()
    assert (after.bytes_uploaded, after.bytes_downloaded) == (before.bytes_uploaded, before.bytes_downloaded)
    assert after.allocations - before.allocations == 1


def test_memory_is_not_used_again_while_pytorch_reads_it(cuda, slow_double, stream):
    first, second = (fr.Tensor(np.full(COUNT, number, np.float32), cuda) for number in (1, 5))
    y = torch.from_dlpack(slow_double(first)[0])
    torch.cuda._sleep(4 * DELAY)
    z = y + 1
    del y
    others = [slow_double(second) for _ in range(3)]
    assert torch.equal(z, torch.full_like(z, 3))
    assert others[-1][0].numpy()[0] == 10


def test_outputs_are_written_in_place(slow_double, stream):
    x, y = torch.full((2, COUNT + 3), 4.0, device="cuda")
    slow_double.run([x[3:]], [y[3:]])
    assert torch.equal(y, torch.tensor([4.0] * 3 + [8.0] * COUNT, device="cuda"))


def test_views_and_other_producers(cuda, compiled):
    class OnlyDlpack:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    program = compiled(cuda, lambda x: x + 1, np.zeros((3, 4), np.float16))
    x = torch.arange(40, device="cuda").half().reshape(5, 8)[1:, 1:7:2].T
    for given in [x, OnlyDlpack(x), fr.Tensor(x, cuda)]:
        (y,) = program(given)
        assert torch.equal(torch.from_dlpack(y), x + 1)
        assert np.array_equal(np.from_dlpack(y, device="cpu"), (x + 1).cpu())
    with pytest.raises(fr.InvalidArgument, match="cuda:0"):
        fr.Tensor(x)
