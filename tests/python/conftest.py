import importlib.util

import pytest

if importlib.util.find_spec("ferrule") is None:
    pytest.skip("the Python package is not built; see FERRULE_BUILD_PYTHON", allow_module_level=True)

import ferrule as fr


@pytest.fixture(scope="session")
def cpu():
    return fr.Device.open("cpu", cache=False)


@pytest.fixture(scope="session", params=["cpu", "vulkan", "cuda"])
def device(request, require_device):
    require_device(request.param)
    return fr.Device.open(request.param, cache=False)


@pytest.fixture(scope="session")
def compiled():
    """The program of a function of values, whose inputs have the types and shapes of some arrays."""

    def make(device, function, *arrays):
        graph = fr.Graph()
        results = function(*(graph.input(f"x{i}", fr.Tensor(a).dtype, a.shape) for i, a in enumerate(arrays)))
        for i, result in enumerate(results if isinstance(results, list | tuple) else [results]):
            graph.output(f"y{i}", result)
        return fr.compile(graph, device, reproducible=True)

    return make
