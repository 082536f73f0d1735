"""The manual's programs, built in the working folder as a user builds them."""

import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

from manual import ROOT, blocks


def shell(*command, **environment):
    done = subprocess.run([*map(str, command)], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def copy_block(page, language, name, holding=""):
    Path(name).write_text(next(block.code for block in blocks(ROOT / page, language) if holding in block.code))


def assert_upscaled():
    """A trained network differs from a plain filter, but not by much."""
    photo = Image.open("photo.png")
    wanted = np.asarray(photo.resize((2 * photo.width, 2 * photo.height), Image.Resampling.LANCZOS), float)
    assert np.abs(np.asarray(Image.open("large.png"), float) - wanted).mean() < 5
    Path("large.png").unlink()


def run_cmake_project(holding, *options):
    """Builds the README's program with the CMakeLists.txt that holds some word, and gives the build's log."""
    copy_block("README.md", "cpp", "upscale.cpp")
    copy_block("docs/installing.md", "cmake", "CMakeLists.txt", holding)
    shell("cmake", "-S", ".", "-B", "build", "-G", "Ninja", *options)
    log = shell("cmake", "--build", "build", "--parallel", os.cpu_count(), "--", "-k", "0")
    shell("build/upscale")
    assert_upscaled()
    return log


def pkg_config(prefix, *arguments):
    folder = next(prefix.rglob("ferrule.pc")).parent
    return shlex.split(shell("pkg-config", *arguments, "ferrule", PKG_CONFIG_PATH=str(folder)))


def compile_c(source, *flags):
    shell("cc", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", source, "-o", "program", *flags)


def run_c_program(prefix):
    copy_block("docs/c-api.md", "c", "upscale.c", "int main(")
    compile_c("upscale.c", *pkg_config(prefix, "--cflags", "--libs"))
    shell("./program", LD_LIBRARY_PATH=pkg_config(prefix, "--variable=libdir")[0])
    assert_upscaled()
