"""`ferrule run` on a folder and on raw frames, and the examples in the help."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper
from PIL import Image

import models


def noise(*shape):
    return np.random.default_rng(sum(shape)).integers(0, 256, shape, np.uint8)


@pytest.fixture
def photos():
    """With a model that passes pictures on."""
    models.unary("Relu", [1, 3, "h", "w"])
    Path("in").mkdir()
    pictures = {f"p{i}.v2": noise(5 + i % 3, 7, 3) for i in range(6)}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(f"in/{name}.PNG")
    return pictures


def test_a_folder_gives_a_folder(photos, program):
    Path("in/notes.txt").touch()
    Path("in/._p0.png").touch()
    done = program("ferrule", "run", "m.onnx", "-i", "in", "-o", "out/new")
    assert [line.split()[0] for line in done.stdout.splitlines()] == [f"in/{name}.PNG" for name in photos]
    assert "no .png or .jpg file: 1 in all" in done.stderr
    assert "pictures: 6 of 6" in done.stderr
    for name, pixels in photos.items():
        assert_array_equal(Image.open(f"out/new/{name}.png"), pixels)


def test_other_inputs_are_the_same_for_every_picture(photos, ferrule):
    models.save([helper.make_node("Mul", ["gain", "x"], ["y"])], {"gain": [], "x": [1, 3, "h", "w"]}, {"y": None})
    np.save("gain.npy", np.float32(255))
    ferrule("run m.onnx -i x=in gain.npy -o out --output-type npy")
    for name, pixels in photos.items():
        assert_allclose(np.load(f"out/{name}.npy")[0], pixels.transpose(2, 0, 1), rtol=1e-6)


def test_a_damaged_picture_stops_no_other(photos, program):
    Path("in/p2.v2.PNG").write_bytes(Path("in/p2.v2.PNG").read_bytes()[:40])
    done = program("ferrule", "run", "m.onnx", "-i", "in", "-o", "out", "--json", status=1)
    assert ["error" in entry for entry in json.loads(done.stdout)["pictures"]] == [i == 2 for i in range(6)]
    assert "1 of 6 pictures failed" in done.stderr
    assert len(list(Path("out").iterdir())) == 5


def test_a_folder_is_refused_before_anything_is_lost(photos, refused):
    Path("empty").mkdir()
    refused("run m.onnx -i empty -o out", "'empty' holds no")
    refused("run m.onnx -i absent -o out", "'absent'", "No such file")
    refused("run m.onnx -i in -o out.png", "go into a folder")
    refused("run m.onnx -i in/p0.v2.PNG -o out.png --output-type jpg", "--output-type")
    Path("in/p0.v2.PNG").rename("in/p0.png")
    refused("run m.onnx -i in -o ./in", "p0.png", "an input")
    Image.open("in/p0.png").save("in/p0.jpg")
    refused("run m.onnx -i in -o out", "p0.jpg", "p0.png")
    assert not Path("out").exists()


@pytest.fixture
def pipe(programs):
    def run(line, data, status=0):
        command = [programs / "ferrule", "run", *line.split(), "-i", "-", "-o", "-"]
        done = subprocess.run(command, input=data, capture_output=True, timeout=120)
        assert done.returncode == status, done.stderr
        return done.stdout, done.stderr.decode()

    return run


@pytest.mark.parametrize("device", ["cpu", "vulkan", "cuda"])
def test_frames_match_pictures(demo, pipe, ferrule, device, require_device):
    require_device(device)
    frames = [np.roll(Image.open("photo.png"), 9 * i, axis=1) for i in range(4)]
    data, messages = pipe(f"x2.onnx --frame-size 64x48 --device {device}", np.stack(frames).tobytes())
    assert "128x96" in messages
    assert "frames: 4" in messages
    Path("in").mkdir()
    for i, frame in enumerate(frames):
        Image.fromarray(frame).save(f"in/{i}.png")
    ferrule("run x2.onnx -i in -o out --device cpu")
    wanted = np.stack([Image.open(f"out/{i}.png") for i in range(4)])
    assert_allclose(np.frombuffer(data, np.uint8).reshape(wanted.shape).astype(int), wanted, atol=1)


def test_pixel_formats_and_the_models_own_size(pipe):
    models.unary("Relu", [1, 3, 2, 5])
    frames = noise(3, 2, 5, 4)
    data, _ = pipe("m.onnx --pixel-format bgra --output-pixel-format rgb24", frames.tobytes())
    assert data == frames[..., 2::-1].tobytes()
    assert "takes 5 x 2" in pipe("m.onnx --frame-size 2x5", frames.tobytes(), status=1)[1]


def test_a_frame_comes_out_before_the_next_goes_in(programs):
    models.unary("Relu", [1, 3, 2, 5])
    command = ["timeout", "60", programs / "ferrule", "run", "m.onnx", "-i", "-", "-o", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for frame in noise(3, 30):
            process.stdin.write(frame.tobytes())
            process.stdin.flush()
            assert process.stdout.read(30) == frame.tobytes()
    assert process.returncode == 0


def test_a_stream_that_is_cut_off_keeps_its_whole_frames(pipe):
    models.unary("Relu", [1, 3, "h", "w"])
    frames = noise(67).tobytes()
    data, messages = pipe("m.onnx --frame-size 5x2", frames, status=1)
    assert data == frames[:60]
    assert "7 bytes into frame 3" in messages
    assert "no frame" in pipe("m.onnx --frame-size 5x2", b"", status=1)[1]
    assert "--frame-size" in pipe("m.onnx", frames, status=1)[1]
    assert "--json" in pipe("m.onnx --frame-size 5x2 --json", frames, status=1)[1]


def test_every_command_has_examples_that_parse(ferrule, program):
    overview = ferrule("--help")
    commands = re.findall(r"^  (\w+)  ", overview.partition("Subcommands:")[2], re.MULTILINE)
    assert "run" in commands
    for command in commands:
        assert f"ferrule {command}" in overview
        examples = re.findall(rf"^ +ferrule ({command}[^|\n]*)", ferrule(f"{command} --help"), re.MULTILINE)
        assert examples
        for example in examples:
            # Their files do not exist here, but wrong usage is 2.
            program("ferrule", *shlex.split(example), status=(0, 1))
