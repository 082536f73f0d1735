"""The scripts on which CI relies must be able to fail."""

import subprocess
import sys
from pathlib import Path

import pytest


def run_script(root, name, *arguments):
    return subprocess.run([sys.executable, root / "scripts" / name, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("user", "include", "allowed"),
    [
        ("src/kernel", "base/a.hpp", True),
        ("src/base", "kernel/a.hpp", False),
        ("src/base", "../kernel/a.hpp", False),
        ("src/graph", "device/a.hpp", False),
        ("src/backends/cuda", "backends/gpu/a.hpp", True),
        ("src/runtime", "backends/gpu/a.hpp", False),
        ("src/misc", "base/a.hpp", False),
        ("cli", "../src/base/a.hpp", False),
        ("include/ferrule", "base/a.hpp", False),
        ("python", "base/a.hpp", False),
    ],
)
def test_folder_rule(root, user, include, allowed):
    for folder in ["src/base", "src/kernel", "src/device", "src/backends/gpu", user]:
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, "a.hpp").touch()
    Path(user, "b.cpp").write_text(f'#include <vector>\n#include "{include}"\n')
    done = run_script(root, "check_layers.py", ".")
    assert done.returncode == (0 if allowed else 1)
    assert (f"{user}/b.cpp" in done.stdout) != allowed


@pytest.mark.parametrize(
    ("folder", "line", "allowed"),
    [
        ("src/base", "#include <unistd.h>", True),
        ("src/io", "#include <unistd.h>", False),
        ("include/ferrule", "#include <sys/types.h>", False),
        ("cli", "auto* pipe = ::popen(line, mode);", False),
        ("src/backends/cpu", "return std::aligned_alloc(64, bytes);", False),
        ("examples", 'load("/tmp/model.onnx");', False),
        ("src/io", "#include <stdint.h>", True),
        ("src/io", "file.fileno();  // no ssize_t", True),
    ],
)
def test_portability(root, folder, line, allowed):
    Path(folder).mkdir(parents=True)
    Path(folder, "a.cpp").write_text(f"#include <vector>\n{line}\n")
    done = run_script(root, "check_portability.py", ".")
    assert done.returncode == (0 if allowed else 1)
    assert (f"{folder}/a.cpp:2:" in done.stdout) != allowed


def test_counting_tests(root):
    Path("a.xml").write_text(
        '<testsuite><testcase/><testcase classname="A" name="b"><failure/></testcase>'
        '<testcase><skipped message="a.cpp:1&#10;no GPU&#10;"/></testcase></testsuite>'
    )
    done = run_script(root, "count_tests.py", "a.xml", "crashed.xml")
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "Skipped 1: no GPU",
        "Failed: A.b",
        "Failed: crashed, which did not run to its end",
        "1 passed, 2 failed, 1 skipped",
    ]
