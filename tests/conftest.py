"""Fixtures for the tests that run Ferrule's programs as a user does."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(os.environ.get("FERRULE_PROGRAMS", ROOT / "build/bin"))
# The Python package as it was built, the reader of the manual, and what several folders of tests share.
sys.path[:0] = [str(PROGRAMS.parent / "python"), str(ROOT / "scripts"), str(ROOT / "tests/support")]


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def root():
    return ROOT


@pytest.fixture(scope="session")
def programs():
    return PROGRAMS


@pytest.fixture(scope="session")
def require_device():
    """Skips the test unless a device of a kind, such as "cuda", is usable."""
    devices = json.loads(subprocess.check_output([PROGRAMS / "ferrule", "devices", "--json"]))["devices"]

    def require(kind):
        if not any(device["usable"] and device["id"].startswith(kind) for device in devices):
            pytest.skip(f"no {kind} device is usable")

    return require


@pytest.fixture
def demo():
    """Puts the demo's network and a small photo into the working folder, as x2.onnx and photo.png."""
    shutil.copy(ROOT / "examples/upscale/x2.onnx", "x2.onnx")
    Image.open(ROOT / "examples/upscale/photo.jpg").crop((60, 40, 124, 88)).save("photo.png")


@pytest.fixture
def program():
    """Runs a built program, and checks that its exit status is `status`, or one of several."""

    def run(name, *arguments, status=0, timeout=120):
        command = [PROGRAMS / name, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=timeout)
        assert done.returncode in (status if isinstance(status, tuple) else (status,)), done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def ferrule(program):
    """Runs the command with the words of `line`, then any other arguments, and gives its standard output."""
    return lambda line, *more, **options: program("ferrule", *line.split(), *more, **options).stdout


@pytest.fixture
def refused(program):
    """Checks that a command fails with one message that holds all the words, and that it changes no file."""

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    def run(line, *words):
        before = files()
        done = program("ferrule", *line.split(), status=1)
        assert done.stdout == ""
        assert len(done.stderr.splitlines()) == 1
        assert [word for word in words if word not in done.stderr] == [], done.stderr
        assert files() == before

    return run
