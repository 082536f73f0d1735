"""What `./dev` installs, seen through stand-ins for the package tools."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def dev(root):
    """Runs a copy of ./dev on a machine that lacks the given packages. Gives the process and the commands it ran."""

    def run(*arguments, missing=()):
        record = f'echo "$(basename "$0") $*" >> "{Path.cwd()}/log"'
        stand_ins = dict.fromkeys(["apt-get", "cmake", "ninja", "c++", "micromamba"], record)
        stand_ins["sudo"] = f'{record}; exec "$@"'
        stand_ins["dpkg-query"] = f'[[ " {" ".join(missing)} " == *" ${{!#}} "* ]] || echo installed'
        Path("bin").mkdir()
        Path("log").touch()
        for name, body in stand_ins.items():
            Path("bin", name).write_text(f"#!/bin/bash\n{body}\n")
            Path("bin", name).chmod(0o755)
        shutil.copy(root / "dev", ".")
        environment = os.environ | {"PATH": f"{Path.cwd()}/bin:{os.environ['PATH']}"}
        done = subprocess.run(["./dev", *arguments], env=environment, capture_output=True, text=True)
        return done, Path("log").read_text().splitlines()

    return run


def test_a_ready_machine_installs_nothing(dev):
    done, commands = dev("build")
    assert done.returncode == 0
    assert commands == ["cmake --preset release", "cmake --build build"]


def test_only_what_is_missing_is_named_and_installed(dev):
    done, commands = dev("build", missing=["libhwy-dev", "libstb-dev", "libgtest-dev"])
    assert "apt-get: libhwy-dev libstb-dev\n" in done.stderr
    assert "apt-get install -qq --no-install-recommends libhwy-dev libstb-dev" in commands
    assert any(command.startswith("sudo") for command in commands) == (os.geteuid() != 0)


def test_new_vulkan_fetches_its_packages_and_builds_with_them(dev):
    done, commands = dev("--new-vulkan", "build")
    prefix = Path.cwd() / ".cache/new-vulkan"
    assert done.returncode == 0
    assert commands[0].startswith(f"micromamba create --yes --quiet --prefix {prefix} ")
    assert commands[0].endswith("conda-forge glslang libvulkan-headers")
    assert commands[-2:] == [f"cmake -S . -B build -DFERRULE_VULKAN_PREFIX={prefix}", "cmake --build build"]


@pytest.mark.parametrize(
    ("arguments", "status"), [(["demo", "absent.png"], 1), (["fly"], 2), (["verify", "fly"], 2), ([], 2)]
)
def test_a_mistake_is_reported_before_any_work(dev, arguments, status):
    done, commands = dev(*arguments, missing=["libhwy-dev"])
    assert (done.returncode, commands) == (status, [])
    assert done.stderr
