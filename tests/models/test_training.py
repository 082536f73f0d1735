"""Training resnet18, against PyTorch. These take a minute, and are skipped where PyTorch is not installed."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")


def test_ten_steps_of_resnet18_in_f64(program):
    torch.manual_seed(0)
    model = torchvision.models.resnet18(num_classes=10).double()
    x, y = torch.randn(8, 3, 40, 40, dtype=torch.float64), torch.arange(8)
    torch.onnx.export(model.eval(), (x[:1],), "m.onnx", do_constant_folding=False, dynamo=False)
    np.save("x.npy", x.numpy())
    np.save("y.npy", y.numpy())
    flags = "--optimizer sgd --momentum 0.9 --lr 0.001 --batch 4 --epochs 5 --no-shuffle --reproducible --device cpu"
    program("ferrule", *f"train m.onnx --inputs x.npy --targets y.npy -o out.onnx {flags}".split(), timeout=3000)

    # The file holds these two as f32.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.eps, layer.momentum = float(np.float32(layer.eps)), 1 - float(np.float32(0.9))
    optimizer = torch.optim.SGD(model.train().parameters(), 0.001, momentum=0.9)
    before = model.conv1.weight.detach().clone()
    for start in [0, 4] * 5:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x[start : start + 4]), y[start : start + 4]).backward()
        optimizer.step()

    trained = {array.name: numpy_helper.to_array(array) for array in onnx.load("out.onnx").graph.initializer}
    wanted = {name: value.numpy() for name, value in model.state_dict().items() if value.ndim > 0}
    error = max(np.abs(trained[name] - value).max() for name, value in wanted.items())
    print(f"the largest difference in {len(wanted)} tensors is {error:.2g}")
    assert error < 1e-6
    assert (model.conv1.weight - before).abs().max() > 1e-3
