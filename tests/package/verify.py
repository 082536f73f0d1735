"""The ways to get Ferrule that build the last commit again. `./dev verify` runs them; pytest alone does not."""

import json
import shutil
import sys
import tarfile
from pathlib import Path

import pytest

from manual import ROOT
from outside import assert_upscaled, copy_block, run_c_program, run_cmake_project, shell

pytestmark = pytest.mark.usefixtures("demo")


def test_fetch():
    """Without a build type, so that the parent's flags are none at all."""
    revision = shell("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    log = run_cmake_project(
        "FetchContent",
        f"-DFERRULE_URL={ROOT.as_uri()}",
        f"-DFERRULE_TAG={revision}",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    )
    commands = {
        entry["file"]: entry["command"] for entry in json.loads(Path("build/compile_commands.json").read_text())
    }
    flags = [word for word in commands[str(Path("upscale.cpp").absolute())].split() if word.startswith("-")]
    assert [flag for flag in flags if not flag.startswith(("-I", "-std=", "-o", "-c"))] == []
    assert [file for file in commands if any(f"/{part}/" in file for part in ["tests", "examples", "cli"])] == []
    assert "CMAKE_BUILD_TYPE:STRING=\n" in Path("build/CMakeCache.txt").read_text()
    shell("cmake", "--install", "build", "--prefix", "installed")
    assert not Path("installed").exists()
    assert [line for line in log.splitlines() if "warning:" in line] == []


def run_python_program(requirement):
    shell(sys.executable, "-m", "venv", "--clear", "environment")
    shell("environment/bin/pip", "install", requirement)
    copy_block("docs/python.md", "python", "upscale.py")
    shell("environment/bin/python", "upscale.py")
    assert_upscaled()
    package = next(Path("environment").glob("lib/*/site-packages/ferrule"))
    assert (package / "py.typed").exists()
    assert "def compile(" in (package / "_native/__init__.pyi").read_text()


def test_wheel():
    shell("git", "clone", ROOT, "checkout")
    shell(sys.executable, "-m", "pip", "wheel", "--no-deps", "./checkout")
    shutil.rmtree("checkout")
    run_python_program(next(Path().glob("*.whl")))


def test_pip():
    run_python_program(f"git+{ROOT.as_uri()}")


def test_archives(programs):
    """Of the tree that is built already."""
    shell("cpack", "--config", programs.parent / "CPackConfig.cmake", "-B", Path("packages").absolute())
    with tarfile.open(next(Path("packages").glob("*.tar.gz"))) as archive:
        archive.extractall("tar", filter="data")
    run_c_program(Path("tar").absolute())
    package = next(Path("packages").glob("*.deb"))
    needs = shell("dpkg-deb", "--field", package, "Depends")
    assert "libhwy" in needs
    assert [word for word in ["cud", "nvidia", "mpi", "dnnl"] if word in needs] == []
    shell("dpkg-deb", "--extract", package, "deb")
    run_cmake_project("find_package", f"-DCMAKE_PREFIX_PATH={Path('deb/usr').absolute()}")
