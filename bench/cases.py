"""One row of the benchmark: a workload at a shape and precision, its files, and the results that it must give."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from accuracy import TOLERANCES, relative_error
from export import as_tuple, export
from workloads import DTYPES, WORKLOADS, Shape, Workload


@dataclass(frozen=True)
class Case:
    name: str
    shape: Shape
    precision: str
    folder: Path

    @property
    def workload(self) -> Workload:
        return WORKLOADS[self.name]

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    @property
    def input_files(self) -> list[Path]:
        return [self.folder / f"input-{name}.npy" for name in self.workload.inputs]

    def prepare(self) -> None:
        """Writes the case's files. It runs in a worker process, one to a core."""
        torch.set_num_threads(1)
        self.folder.mkdir(parents=True)
        network = self.workload.build()
        torch.save(network, self.folder / "network.pt")
        export(self.workload, network, self.shape, self.precision, self.model)
        for path in self.input_files:
            np.save(path, torch.randn(self.shape).to(DTYPES[self.precision]).numpy())

    def network(self) -> nn.Module:
        return torch.load(self.folder / "network.pt", weights_only=False)

    def inputs(self) -> list[Tensor]:
        return [torch.from_numpy(np.load(path)) for path in self.input_files]


class WrongResultError(Exception):
    pass


def largest_error(results: Sequence[Tensor], wanted: Sequence[Tensor]) -> float:
    pairs = zip(results, wanted, strict=True)
    return max(relative_error(got.to(want.device).double(), want.double()) for got, want in pairs)


class Reference:
    """PyTorch's results in the next wider type, for the case's inputs and for some others."""

    def __init__(self, case: Case, device: str) -> None:
        dtype = torch.float32 if case.precision == "f16" else torch.float64
        network = case.network().to(device, dtype)
        inputs = [tensor.to(device).to(dtype) for tensor in case.inputs()]
        torch.manual_seed(1)
        torch.backends.cudnn.benchmark = False  # Two runs do not repay a search.
        with torch.no_grad():
            self.wanted = as_tuple(network(*inputs))
            self.unwanted = as_tuple(network(*(torch.randn_like(tensor) for tensor in inputs)))
        self.tolerance = TOLERANCES[case.precision]

    def check(self, results: Sequence[Tensor]) -> float:
        """The largest relative error of any output. Raises if it is too large, or if the check shows nothing."""
        error = largest_error(results, self.wanted)
        if error >= self.tolerance:
            raise WrongResultError(f"its relative error is {error:.1e}, and the limit is {self.tolerance:.0e}")
        if largest_error(results, self.unwanted) < self.tolerance:
            raise WrongResultError("its result also passes for that of another input")
        return error
