"""The built tree, installed and then moved."""

import json
import re
import shutil
from pathlib import Path

import pytest

from manual import ROOT, blocks, pages
from outside import assert_upscaled, compile_c, pkg_config, run_c_program, run_cmake_project, shell

pytestmark = pytest.mark.usefixtures("demo")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory, programs):
    folder = tmp_path_factory.mktemp("installed")
    shell("cmake", "--install", programs.parent, "--prefix", folder / "first", "--strip")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def core(prefix):
    return next(prefix.rglob("libferrule.so"))


def exports(library):
    return [
        line.split(" ", 2)[2] for line in shell("nm", "--dynamic", "--defined-only", "--demangle", library).splitlines()
    ]


def test_a_cmake_project_runs_the_demo(prefix):
    run_cmake_project("find_package", f"-DCMAKE_PREFIX_PATH={prefix}")


def test_a_c_program_runs_the_demo_through_pkg_config(prefix):
    run_c_program(prefix)


def test_a_project_without_cxx_finds_the_package(prefix):
    Path("main.c").write_text("#include <ferrule/ferrule.h>\nint main(void) { return *ferrule_last_error(); }\n")
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(plain C)\nfind_package(ferrule REQUIRED)\n"
        "add_executable(plain main.c)\ntarget_link_libraries(plain ferrule::ferrule)\n"
    )
    shell("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}")
    shell("cmake", "--build", "build")
    shell("build/plain")


def test_the_manuals_other_c_compiles(prefix):
    code = [block.code for page in pages() for block in blocks(page, "c") if "int main(" not in block.code]
    assert code
    Path("pieces.c").write_text("\n".join(["#include <ferrule/ferrule.h>", *code]))
    compile_c("pieces.c", "-fsyntax-only", *pkg_config(prefix, "--cflags"))


def test_the_command_runs_through_a_link(prefix):
    Path("ferrule").symlink_to(prefix / "bin/ferrule")
    shell("./ferrule", "run", "x2.onnx", "-i", "photo.png", "-o", "large.png")
    assert_upscaled()
    assert shell("./ferrule", "--version").split() == ["ferrule", *pkg_config(prefix, "--modversion")]


def test_it_has_the_devices_and_providers_of_the_build(prefix, programs):
    assert shell(prefix / "bin/ferrule", "devices", "--json") == shell(programs / "ferrule", "devices", "--json")


def test_nothing_refers_to_the_build_or_the_sources(prefix, core, programs):
    texts = [path.read_text() for pattern in ["*.cmake", "*.pc"] for path in prefix.rglob(pattern)]
    texts += [shell("readelf", "--dynamic", path) for path in [prefix / "bin/ferrule", *core.parent.glob("*.so")]]
    # Packages that `./dev --new-vulkan` fetched are a dependency like any other.
    texts = [text.replace(str(ROOT / ".cache"), "") for text in texts]
    assert [text for text in texts if f"{ROOT}/" in text or str(programs.parent) in text] == []


def test_the_library_is_versioned_and_exports_only_the_public_api(prefix, core):
    major, minor, _ = pkg_config(prefix, "--modversion")[0].split(".")
    assert f"soname: [libferrule.so.{major}.{minor}]" in shell("readelf", "--dynamic", core)
    headers = "\n".join(path.read_text() for path in prefix.glob("include/**/*.h*"))
    words = set(re.findall(r"\w+", re.sub(r"//.*", "", headers)))
    names = [re.match(r"(?:[a-z ]+ for )?([\w:~]+)", symbol)[1] for symbol in exports(core)]
    assert [name for name in names if not name.startswith("ferrule")] == []
    assert [name for name in names if not set(re.findall(r"\w+", name)) <= words] == []
    assert [name for name in names if re.match(r"ferrule::(ir|runtime|interop|compiler|onnx|kernel)::", name)] == []
    declared = set(re.findall(r"FERRULE_API [^;(]*\b(ferrule_\w+)\(", headers))
    assert declared == {name for name in names if name.startswith("ferrule_")}


def test_modules_export_only_their_entry_points(core):
    for module in core.parent.glob("libferrule-*.so"):
        assert "ferrule_version" in exports(module)
        assert [name for name in exports(module) if not re.fullmatch(r"ferrule_\w+", name)] == []


def test_the_core_with_vulkan_is_under_15_mb(core):
    assert core.stat().st_size + core.with_name("libferrule-vulkan.so").stat().st_size < 15e6


def test_a_module_of_another_version_is_refused(prefix):
    copy = shutil.copytree(prefix, Path("copy").absolute(), symlinks=True)
    Path("other.c").write_text('const char* ferrule_version(void) { return "9.9.9"; }\n')
    shell("cc", "-shared", "-fPIC", "other.c", "-o", next(copy.rglob("libferrule-vulkan.so")))
    devices = {device["id"]: device for device in json.loads(shell("copy/bin/ferrule", "devices", "--json"))["devices"]}
    assert "belongs to Ferrule 9.9.9" in devices["vulkan"]["detail"]
    assert devices["cpu"]["usable"]


@pytest.mark.parametrize("device", ["cpu", "vulkan", "cuda"])
def test_a_plug_in_unloads_cleanly(prefix, core, device, require_device):
    require_device(device)
    compile_c(Path(__file__).with_name("unload.c"), *pkg_config(prefix, "--cflags"), "-ldl")
    # A relative path, from which the program then moves away.
    Path("lib").symlink_to(core.parent)
    assert shell("./program", "lib/libferrule.so", device).splitlines() == ["unloaded"] * 3
    assert_upscaled()
