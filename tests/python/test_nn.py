import signal
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ferrule as fr
from ferrule import nn

X = np.random.default_rng(3).normal(size=(256, 2)).astype(np.float32)


def test_steps_follow_the_gradient(device):
    weight = nn.Parameter(np.zeros(2, np.float32))
    model = nn.Module({"weight": weight}, lambda context, x: x @ context[weight])
    y = X @ np.float32([2, -1])
    loss = nn.Loss(lambda prediction, target: fr.mean(fr.square(prediction - target)))
    trainer = nn.Trainer(
        model, loss, nn.sgd(0.1), nn.Dataset(X, y).ports(), device, schedule=lambda steps: 1 / (1 + steps)
    )
    wanted = np.zeros(2)
    for step in range(3):
        assert trainer.step(X, y).item() == pytest.approx(np.mean((X @ wanted - y) ** 2), rel=1e-5)
        wanted -= 0.1 / (1 + step) * 2 * X.T @ (X @ wanted - y) / len(X)
    trainer.store()
    assert_allclose(model.parameters()["weight"].values, wanted, rtol=1e-5)


def test_fit_export_and_fine_tune(cpu):
    labels = (X[:, 0] * X[:, 1] > 0).astype(np.int64)
    data, held = nn.Dataset(X.copy(), labels.copy()).split(0.25)
    model = nn.Sequential(nn.Linear(2, 32), fr.relu, nn.Dropout(0.05), nn.Linear(32, 2))
    model.initialize(1)
    trainer = nn.Trainer(model, nn.cross_entropy_loss(), nn.adamw(0.03), data.ports(), cpu)
    reports = []
    history = trainer.fit(data, epochs=15, validation=held, on_progress=reports.append)
    assert history[-1].validation.accuracy > 0.85
    assert [report.epoch for report in reports if report.done == report.batches] == list(range(15))

    fr.save_onnx("model.onnx", model.graph(data.ports()[:1]))
    assert np.mean(fr.compile(fr.load_onnx("model.onnx"), cpu)(X)[0].numpy().argmax(1) == labels) > 0.85
    imported = nn.OnnxModel(Path("model.onnx").read_bytes()).module()
    assert imported.freeze("0.") == 2
    nn.Trainer(imported, nn.cross_entropy_loss(), nn.sgd(0.1), data.ports(), cpu).fit(data)
    for name, parameter in imported.parameters().items():
        assert np.array_equal(parameter.values, model.parameters()[name].values) == parameter.frozen


def test_fit_can_be_interrupted(cpu):
    data = nn.Dataset(X, X)
    model = nn.Linear(2, 2)
    trainer = nn.Trainer(model, nn.l1_loss(), nn.sgd(0.01), data.ports(), cpu)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    with pytest.raises(KeyboardInterrupt):
        trainer.fit(data, epochs=10**6)
    signal.signal(signal.SIGALRM, before)
    assert np.array_equal(model.parameters()["weight"].values, trainer.state["weight"])


def test_mistakes(cpu):
    kept = []
    model = nn.Module({}, lambda context, x: kept.append(context))
    with pytest.raises(fr.InvalidArgument, match="must return"):
        model.graph([fr.Port("x", fr.f32, [1])])
    with pytest.raises(fr.InvalidArgument, match="only inside"):
        kept[0].draw()
    data = nn.Dataset(X, X)
    with pytest.raises(fr.InvalidArgument, match="no node 'conv'"):
        nn.Trainer(nn.Linear(2, 2), nn.l2_loss(), nn.sgd(1), data.ports(), cpu, f32_nodes=["conv"])
    with pytest.raises(nn.Diverged):
        nn.Trainer(nn.Linear(2, 2), nn.l2_loss(), nn.sgd(1e10), data.ports(), cpu).fit(data, epochs=3)
