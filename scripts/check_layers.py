"""Checks that each folder includes only what lies below it. Prints every include that does not."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

BACKENDS = ["backends/cpu", "backends/gpu", "backends/cuda", "backends/vulkan"]
# The folders of src/, lowest first.
LAYERS = [
    *["base", "kernel", "device", *BACKENDS, "graph", "ops", "reference", "autodiff", "onnx"],
    *["compiler", "runtime", "interop", "io", "nn", "linalg", "capi"],
]
PUBLIC_API_USERS = ["include", "cli", "python", "examples"]
# The operating system, for the project's own programs.
FOR_PROGRAMS = "base/process/process.hpp"
SUFFIXES = {".cpp", ".hpp", ".h", ".inc", ".cu", ".cuh"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer_of(path: Path, src: Path) -> str | None:
    return next((layer for layer in LAYERS if path.is_relative_to(src / layer)), None)


def allowed(layer: str | None) -> list[str]:
    """The layers that one may include. Code outside src/ may include none."""
    if layer is None:
        return []
    if layer == "graph":
        return ["base", "kernel", "graph"]
    below = LAYERS[: LAYERS.index(layer) + 1]
    return below if layer in BACKENDS else [other for other in below if other not in BACKENDS]


def violations(path: Path, root: Path) -> Iterator[str]:
    src = root / "src"
    layer = layer_of(path, src)
    if layer is None and path.is_relative_to(src):
        yield f"{path.relative_to(root)}: its folder has no place in the order of layers"
        return
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if (match := INCLUDE.match(line)) and not (match[1] == FOR_PROGRAMS and path.is_relative_to(root / "cli")):
            header = next((base / match[1] for base in (path.parent, src) if (base / match[1]).is_file()), None)
            used = header and layer_of(header.resolve(), src)
            if used and used not in allowed(layer):
                yield f"{path.relative_to(root)}:{number}: {layer or 'a user of the public API'} may not include {used}"


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1]).resolve()
    paths = [path for folder in ["src", *PUBLIC_API_USERS] for path in sorted((root / folder).rglob("*"))]
    found = [violation for path in paths if path.suffix in SUFFIXES for violation in violations(path, root)]
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
