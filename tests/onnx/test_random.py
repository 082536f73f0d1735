"""ONNX's random operators, by their distributions. Each bound is five standard errors."""

import math

import numpy as np
import onnx
import pytest

from single_nodes import make_model, scalar

COUNT = 20000
ONES = np.ones(COUNT, np.float32)


@pytest.fixture
def draw(ferrule):
    def run(op, *operands, **attributes):
        model, feeds = make_model(op, 22, operands, **attributes)
        onnx.save(model, "model.onnx")
        for name, array in feeds.items():
            np.save(name, array)
        ferrule("run model.onnx --device cpu -o y.npy", *(word for name in feeds for word in ("-i", f"{name}.npy")))
        return np.load("y.npy")

    return run


def assert_share(events, probability):
    assert events.size == COUNT
    assert events.mean() == pytest.approx(probability, abs=5 * math.sqrt(probability * (1 - probability) / COUNT))


def test_uniform(draw):
    x = draw("RandomUniform", shape=[COUNT], low=-2.0, high=6.0, seed=1.0)
    for edge, probability in (-2, 0), (-1, 0.125), (4, 0.75), (6.001, 1):
        assert_share(x < edge, probability)
    assert draw("RandomUniformLike", ONES.astype(np.int32), dtype=onnx.TensorProto.DOUBLE).dtype == np.float64


def test_normal(draw):
    x = draw("RandomNormalLike", ONES, mean=3.0, scale=2.0, seed=1.0)
    for deviations in -2.5, -1, 0, 1.5:
        assert_share(x < 3 + 2 * deviations, math.erfc(-deviations / math.sqrt(2)) / 2)


def test_only_a_seed_repeats_a_run(draw):
    seeded = [draw("RandomNormal", shape=[9], seed=seed) for seed in (1.0, 1.0, 1.5)]
    assert (seeded[0] == seeded[1]).all()
    assert (seeded[0] != seeded[2]).all()
    assert (draw("RandomNormal", shape=[9]) != draw("RandomNormal", shape=[9])).any()


def test_bernoulli_and_multinomial(draw):
    assert_share(draw("Bernoulli", ONES * 0.3, seed=1.0), 0.3)
    classes = draw("Multinomial", np.log(np.float32([[1, 3, 4], [8, 1, 1]])), sample_size=COUNT, seed=1.0)
    assert classes.dtype == np.int32
    assert_share(classes[0] == 1, 3 / 8)
    assert_share(classes[1] == 0, 0.8)


def test_dropout(draw):
    x = draw("Dropout", ONES, scalar(0.75, np.float32), np.array(True), seed=1)
    assert set(x) == {0, 4}
    assert_share(x == 0, 0.75)
    assert (draw("Dropout", ONES, None, np.array(False)) == 1).all()
