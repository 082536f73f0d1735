"""Fixtures for the tests that run Ferrule's programs as a user does."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROGRAMS = Path(os.environ.get("FERRULE_PROGRAMS", ROOT / "build/bin"))


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def programs():
    return PROGRAMS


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
