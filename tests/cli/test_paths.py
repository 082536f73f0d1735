"""Every file of `run`, `train` and `fit` may have spaces and Chinese characters in its path."""

import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper, numpy_helper
from PIL import Image

import models

FOLDER = Path("我的 文件")
MODEL = FOLDER / "模型 一.onnx"


@pytest.fixture(autouse=True)
def _folder(tmp_path):
    (tmp_path / FOLDER).mkdir()


def test_run(ferrule):
    models.unary("Identity", [1, 3, 2, 2], path=MODEL)
    pixels = np.arange(12, dtype=np.uint8).reshape(2, 2, 3) * 20
    photo, result, results = FOLDER / "照片 甲.png", FOLDER / "结果 乙.png", FOLDER / "全部 结果"
    Image.fromarray(pixels).save(photo)
    ferrule("run", MODEL, "-i", FOLDER, "-o", results, "--cache", FOLDER / "缓存 区")
    assert_array_equal(Image.open(results / photo.name), pixels)
    report = json.loads(ferrule("run --json", MODEL, "-i", f"x={photo}", "-o", result))
    assert report["outputs"][0]["file"] == str(result)
    assert_array_equal(Image.open(result), pixels)


def test_train(ferrule):
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("Constant", [], ["w"], value=numpy_helper.from_array(np.zeros((3, 2), np.float32))),
        helper.make_node("MatMul", ["flat", "w"], ["y"]),
    ]
    models.save(nodes, {"x": [1, 3, 1, 1]}, {"y": [1, 2]}, MODEL)
    pictures, trained, curves = FOLDER / "图 片", FOLDER / "训练 后.onnx", FOLDER / "曲 线.svg"
    colours = {"红 色": (255, 0, 0), "蓝 色": (0, 0, 255)}
    for name, colour in colours.items():
        (pictures / name).mkdir(parents=True)
        Image.new("RGB", (1, 1), colour).save(pictures / name / "样本 一.png")
    line = ["train --device cpu --optimizer sgd --lr 1", MODEL, "--inputs", pictures, "-o", trained]
    ferrule(*line)
    (weights,) = (numpy_helper.to_array(array) for array in onnx.load(trained).graph.initializer if array.name == "w")
    assert_allclose(weights, [[0.25, -0.25], [0, 0], [-0.25, 0.25]], atol=1e-6)

    checkpoint = shutil.move(FOLDER / "训练 后.checkpoint.safetensors", FOLDER / "检查 点")
    ferrule(*line, "--checkpoint", checkpoint, "--resume", "--epochs", 2, "--curves", curves)
    assert len(ElementTree.parse(curves).findall(".//{*}circle")) == 4
    for name in colours:
        assert ferrule("run", trained, "-i", pictures / name / "样本 一.png").rstrip().endswith(name)


def test_fit(ferrule):
    table, new, predicted, plot = (FOLDER / name for name in ["房 价.csv", "新 房.csv", "预 测.csv", "图 表.svg"])
    table.write_text("使用 面积,价格\n0,1\n1,3\n2,5\n", encoding="utf-8")
    new.write_text("使用 面积\n10\n", encoding="utf-8")
    ferrule("fit", table, "--y", "价格", "--predict", new, "-o", predicted, "--plot", plot)
    header, row = csv.reader(predicted.read_text(encoding="utf-8").splitlines())
    assert header == ["使用 面积", "predicted 价格"]
    assert_allclose(np.array(row, float), [10, 21])
    assert "使用 面积" in {text.text for text in ElementTree.parse(plot).iterfind(".//{*}text")}
