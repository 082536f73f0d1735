"""`ferrule train`, as far as ONNX Runtime running what it writes."""

import gzip
import json
import re
import shutil
import signal
import struct
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from onnx import helper, numpy_helper
from PIL import Image

COLOURS = {"red & <rose>": (200, 40, 40), "grün": (40, 200, 40), "blue": (40, 40, 200)}
TRAIN = "train m.onnx --device cpu -o out.onnx --inputs x.npy --targets y.npy"


def save(nodes, shape, weights):
    ports = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)]
    result = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, None)
    arrays = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "test", ports, [result], arrays)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8), "m.onnx")


def weights_of(path):
    return {array.name: numpy_helper.to_array(array) for array in onnx.load(path).graph.initializer}


def predict(x):
    return onnxruntime.InferenceSession("out.onnx").run(None, {"x": x})[0]


@pytest.fixture
def linear():
    """Softmax regression that was exported for one sample."""
    random = np.random.default_rng(0)
    nodes = [
        helper.make_node("Reshape", ["x", "shape"], ["flat"]),
        helper.make_node("Gemm", ["flat", "w", "b"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["y"]),
    ]
    weights = {"w": random.normal(size=(4, 3)).astype(np.float32), "b": np.zeros(3, np.float32)}
    save(nodes, [1, 1, 2, 2], {**weights, "shape": np.int64([1, 4])})
    np.save("x.npy", random.normal(size=(10, 1, 2, 2)).astype(np.float32))
    np.save("y.npy", np.arange(10) % 3)
    return weights


@pytest.fixture
def network():
    """A classifier of 5 classes, whose equal weights the exporter stored once."""
    random = np.random.default_rng(0)
    nodes = [
        helper.make_node("Identity", ["norm.scale"], ["norm.variance"]),
        helper.make_node("Identity", ["norm.bias"], ["norm.mean"]),
        helper.make_node("Conv", ["x", "conv.w"], ["a"], pads=[1] * 4),
        helper.make_node("BatchNormalization", ["a", "norm.scale", "norm.bias", "norm.mean", "norm.variance"], ["b"]),
        helper.make_node("Relu", ["b"], ["c"]),
        helper.make_node("MaxPool", ["c"], ["d"], kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
        helper.make_node("GlobalAveragePool", ["d"], ["e"]),
        helper.make_node("Flatten", ["e"], ["f"]),
        helper.make_node("Dropout", ["f", "ratio"], ["g"]),
        helper.make_node("MatMul", ["g", "last.w"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["y"]),
    ]
    weights = {
        "conv.w": random.normal(size=(8, 3, 3, 3)) / 5,
        "norm.scale": np.ones(8),
        "norm.bias": np.zeros(8),
        "ratio": np.array(0.1),
        "last.w": random.normal(size=(8, 5)),
    }
    save(nodes, [1, 3, 12, 12], {name: array.astype(np.float32) for name, array in weights.items()})
    for number, (name, colour) in enumerate(COLOURS.items()):
        Path("pictures", name).mkdir(parents=True)
        for i in range(6):
            pixels = np.clip(random.normal(colour, 30, (9 + 7 * (i % 3), 20 - number, 3)), 0, 255)
            Image.fromarray(pixels.astype(np.uint8)).save(Path("pictures", name, f"{i}.{'png' if i % 2 else 'JPG'}"))


def test_plain_sgd_takes_the_steps_of_the_textbook(ferrule, linear):
    ferrule(f"{TRAIN} --loss cross-entropy --optimizer sgd --lr 0.5 --batch 4 --epochs 2 --no-shuffle")
    x, y = np.load("x.npy").reshape(10, 4), np.eye(3)[np.load("y.npy")]
    w, b = linear["w"].astype(np.float64), np.zeros(3)

    def softmax(rows):
        return np.exp(rows @ w + b) / np.exp(rows @ w + b).sum(1, keepdims=True)

    for start in [0, 4, 8] * 2:
        rows = x[start : start + 4]
        error = (softmax(rows) - y[start : start + 4]) / len(rows)
        w, b = w - 0.5 * rows.T @ error, b - 0.5 * error.sum(0)
    assert_allclose(weights_of("out.onnx")["w"], w, atol=1e-5)
    assert_allclose(predict(np.load("x.npy")), softmax(x), atol=1e-5)


def save_with_skip(*nodes, **constants):
    """`y` is `x + z`, where the nodes make `z` from the scaled input `a`. It was exported for one sample."""
    nodes = [helper.make_node("Mul", ["x", "w"], ["a"]), *nodes, helper.make_node("Add", ["x", "z"], ["y"])]
    save(nodes, [1, 1, 2, 2], {"w": np.float32([1]), **{name: np.int64(array) for name, array in constants.items()}})
    x = np.random.default_rng(0).normal(size=(6, 1, 2, 2)).astype(np.float32)
    np.save("x.npy", x)
    np.save("y.npy", np.zeros_like(x))
    return x


@pytest.mark.parametrize("axes", [None, [2, 3], [3, 0, 2]])
def test_a_resize_to_fixed_sizes_keeps_every_sample(ferrule, axes):
    resize = helper.make_node("Resize", ["a", "", "", "sizes"], ["z"], axes=axes)
    x = save_with_skip(resize, sizes=[1] * (len(axes) if axes else 4))
    ferrule(f"{TRAIN} --loss mse --optimizer sgd --lr 0.1 --batch 6")
    corners = x[:, :, :1, :1]
    w = 1 - 0.1 * np.mean(2 * (x + corners) * corners)
    assert_allclose(weights_of("out.onnx")["w"], [w], rtol=1e-5)
    assert_allclose(predict(x), x + w * corners, atol=1e-5)


@pytest.mark.parametrize("operands", [("Gather", ["a", "zero"]), ("Slice", ["a", "zero", "one"])])
def test_a_node_that_would_drop_samples_is_named(program, operands):
    save_with_skip(helper.make_node(*operands, ["z"], name="pick"), zero=[0], one=[1])
    done = program("ferrule", *TRAIN.split(), "--loss", "mse", status=1)
    assert f"node 'pick' ({operands[0]}): it picks from a batch of 1" in done.stderr


def test_files_as_users_have_them_give_the_same_model(ferrule, linear):
    pixels = np.random.default_rng(1).integers(0, 256, (10, 2, 2), dtype=np.uint8)
    np.save("x.npy", pixels.reshape(10, 4) / 255)
    np.save("y.npy", np.load("y.npy").astype(np.float64)[:, None])
    ferrule(TRAIN)
    wanted = weights_of("out.onnx")["w"]
    Path("x-idx3-ubyte.gz").write_bytes(gzip.compress(struct.pack(">4I", 0x803, 10, 2, 2) + pixels.tobytes()))
    Path("y-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, 10) + bytes(i % 3 for i in range(10)))
    ferrule("train m.onnx --device cpu -o out.onnx --inputs x-idx3-ubyte.gz --targets y-idx1-ubyte")
    assert_allclose(weights_of("out.onnx")["w"], wanted, atol=1e-6)
    assert not np.allclose(wanted, linear["w"], atol=1e-4)


def test_a_loop_of_links_is_refused(program, network):
    Path("pictures/blue/again").symlink_to(".")
    done = program("ferrule", "train", "m.onnx", "-o", "out.onnx", "--inputs", "pictures", "--new-head", status=1)
    assert "again' leads back" in done.stderr


def test_fine_tuning_on_a_folder(ferrule, network):
    Path("pictures/blue/.DS_Store").write_bytes(b"\0")
    flags = "--new-head --freeze conv --resize 10x8 --augment --mean 0.5 --lr 0.05 --batch 5 --epochs 15"
    report = ferrule(
        f"train m.onnx --device cpu -o out.onnx --inputs pictures --validation 0.2 {flags} --json --curves c.svg"
    )
    report = json.loads(report)
    assert report["classes"] == sorted(COLOURS)
    assert report["samples"] == 14
    assert report["epochs"][-1]["validation_accuracy"] == 1
    assert len(ElementTree.parse("c.svg").findall(".//{*}polyline")) == 4

    before, after = weights_of("m.onnx"), weights_of("out.onnx")
    assert (after["conv.w"] == before["conv.w"]).all()
    assert not np.allclose(after["norm.mean"], after["norm.bias"])
    for name in COLOURS:
        path = Path("pictures", name, "1.png")
        result = json.loads(ferrule("run out.onnx --device cpu --json -o p.npy -i", path))
        assert result["outputs"][0]["class"] == name
        planes = [Image.fromarray(plane / np.float32(255)) for plane in np.array(Image.open(path)).transpose(2, 0, 1)]
        resized = np.float32([[plane.resize((8, 10), Image.Resampling.BILINEAR) for plane in planes]])
        assert_allclose(predict(resized - 0.5), np.load("p.npy"), atol=1e-4)


def test_a_killed_run_resumes_to_the_same_bits(ferrule, programs, network):
    line = "train m.onnx --device cpu --threads 1 --inputs pictures --augment --batch 6 --epochs 12"
    line += " --schedule cosine --reproducible"
    ferrule(f"{line} -o alone.onnx")
    command = [programs / "ferrule", *line.split(), "-o", "out.onnx", "--resume", "--checkpoint-seconds", "0"]
    checkpoint = Path("out.checkpoint.safetensors")
    for delay in [0, 0.013, 0.031]:
        before = checkpoint.read_bytes() if checkpoint.exists() else None
        with subprocess.Popen([*command, "--cache", "cache"], stderr=subprocess.DEVNULL) as run:
            while run.poll() is None and (not checkpoint.exists() or checkpoint.read_bytes() == before):
                time.sleep(0.005)
            time.sleep(delay)
            run.kill()
        shutil.rmtree("cache", ignore_errors=True)
        assert delay > 0 or not Path("out.onnx").exists()
    subprocess.run(command, check=True)
    assert Path("out.onnx").read_bytes() == Path("alone.onnx").read_bytes()


def test_ctrl_c_saves_a_checkpoint_from_which_the_run_goes_on(ferrule, programs, network):
    line = "train m.onnx --device cpu --threads 1 --inputs pictures --batch 1 --reproducible"
    command = [programs / "ferrule", *line.split(), "-o", "out.onnx", "--epochs", "1000000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as run:
        first = run.stderr.readline()
        run.send_signal(signal.SIGINT)
        stopped = re.search(r"of epoch (\d+); 'out.checkpoint.safetensors' holds the progress", run.stderr.read())
    assert (first[:8], run.returncode) == ("epoch 1/", 1)
    assert not Path("out.onnx").exists()
    ferrule(f"{line} -o out.onnx --resume --epochs {stopped[1]}")
    ferrule(f"{line} -o alone.onnx --epochs {stopped[1]}")
    assert Path("out.onnx").read_bytes() == Path("alone.onnx").read_bytes()


def test_two_ranks_match_one_with_twice_the_batch(ferrule, programs, linear, monkeypatch):
    if not (programs / "../lib/libferrule-mpi.so").exists():
        pytest.skip("Ferrule was built without MPI")
    for name in ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"]:
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("OMPI_MCA_btl", "self,vader")
    line = f"{TRAIN} --lr 0.1 --epochs 3"
    ferrule(f"{line} --batch 6")
    wanted = weights_of("out.onnx")["w"]
    Path("out.onnx").unlink()
    rank = ["-n", "1", programs / "ferrule", *line.split(), "--batch", "3"]
    subprocess.run(["mpirun", *rank, ":", *rank], check=True, timeout=100)
    assert_allclose(weights_of("out.onnx")["w"], wanted, atol=1e-5)

    # The second rank finds no sound checkpoint and fails, while the first waits for it.
    Path("broken").write_text("?")
    before = Path("out.checkpoint.safetensors").read_bytes()
    command = ["mpirun", *rank, ":", *rank, "--resume", "--checkpoint", "broken"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert done.returncode != 0
    assert "'broken'" in done.stderr
    assert Path("out.checkpoint.safetensors").read_bytes() == before


def test_stored_samples_of_each_format_still_work(ferrule, root, linear):
    shutil.copy(root / "tests/data/training/checkpoint.safetensors", "out.checkpoint.safetensors")
    ferrule(f"{TRAIN} --batch 4 --epochs 2 --resume --seed 5")
    resumed = weights_of("out.onnx")["w"]
    ferrule(f"{TRAIN} --batch 4 --epochs 2")
    assert_allclose(resumed, weights_of("out.onnx")["w"], atol=1e-6)
    Image.new("RGB", (31, 17), COLOURS["blue"]).save("blue.png")
    assert "blue" in ferrule("run --device cpu -i blue.png --", root / "tests/data/training/colours.onnx")


@pytest.mark.parametrize(
    ("notes", "words"),
    [
        ({"version": 2, "classes": {}}, "format 2, but this Ferrule reads format 1"),
        ({"version": 1, "size": [1e30, 8]}, "the size holds 1e+30"),
    ],
)
def test_newer_or_damaged_notes_are_refused(refused, linear, notes, words):
    model = onnx.load("m.onnx")
    helper.set_model_props(model, {"ferrule": json.dumps(notes)})
    onnx.save(model, "m.onnx")
    refused("run m.onnx -i x.npy", "'m.onnx'", words)
    refused(TRAIN, "'m.onnx'", words)


def test_a_loss_that_is_no_longer_finite_stops_the_run(program):
    save([helper.make_node("Mul", ["x", "w"], ["y"])], ["n", 1], {"w": np.float32([1])})
    np.save("x.npy", np.float32([[1], [2]]))
    np.save("y.npy", np.float32([0, 0]))
    done = program("ferrule", *f"{TRAIN} --loss l2 --optimizer sgd --lr 1000 --epochs 99".split(), status=1)
    assert "no longer finite" in done.stderr
    assert Path("out.checkpoint.safetensors").exists()
    assert not Path("out.onnx").exists()


@pytest.mark.parametrize(
    ("name", "array", "words"),
    [
        ("y.npy", np.zeros(9, np.int64), ["'x.npy' has 10 samples", "'y.npy' has 9"]),
        ("y.npy", np.arange(10) // 3, ["target 3 of sample 9", "0 to 2"]),
        ("y.npy", np.arange(10) / 2, ["target 0.5 of sample 1"]),
        ("y.npy", np.zeros((10, 2), np.int64), ["[batch, 2]"]),
        ("x.npy", np.zeros((10, 5), np.float32), ["'x.npy' holds f32 [10, 5]", "[batch, 1, 2, 2]"]),
        ("x.npy", np.float32([[0, 0, 0, 0]] * 9 + [[0, np.nan, 0, 0]]), ["sample 9 of 'x.npy'"]),
    ],
)
def test_bad_arrays(refused, linear, name, array, words):
    np.save(name, array)
    refused(TRAIN, *words)


def test_no_output_replaces_the_samples(refused, linear):
    refused(f"{TRAIN} --checkpoint y.npy", "'y.npy'", "two purposes")
    refused("train m.onnx --device cpu --inputs x=x.npy --targets y.npy -o x.npy", "'x.npy'", "two purposes")


def test_bad_flags_and_pictures(refused, network):
    line = "train m.onnx --device cpu --inputs pictures"
    refused("train m.onnx --inputs pitcures -o out.onnx", "'pitcures' is no folder")
    refused(f"{line} -o absent/out.onnx", "absent/out.onnx")
    refused(f"{line} -o out.onnx --curves m.onnx", "two purposes")
    refused(f"{line} -o out.onnx --freeze stem", "'stem'")
    refused(f"{line} -o out.onnx --new-head --cut nothing", "'nothing'")
    Path("pictures/blue/3.png").write_bytes(Path("pictures/blue/3.png").read_bytes()[:60])
    refused(f"{line} -o out.onnx", "pictures/blue/3.png")
