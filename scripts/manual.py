"""Reads the code in the README and the manual. As a program, it compiles the C++ of the given pages, or of all.

A block of C++ is the body of a function that has a `device`, a `graph` and a `program`. A comment on the line before it
can say more:

    <!-- given: fr::Tensor x, std::size_t n -->    further parameters of that function
    <!-- top level -->                             it holds definitions, as a block with `main` does
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(
    r"^(?:<!-- (?P<note>[^\n]*) -->\n)?```(?P<language>\w*)\n(?P<code>.*?)^```$", re.DOTALL | re.MULTILINE
)
INCLUDE = re.compile(r"^#include.*$", re.MULTILINE)
PRELUDE = """
#include <algorithm>
#include <iostream>
#include <mutex>
#include <ferrule/cuda.hpp>
#include <ferrule/ferrule.hpp>
#include <ferrule/vulkan.hpp>
#include <vulkan/vulkan.h>
"""
SURROUNDINGS = """
namespace page {
namespace fr = ferrule;
namespace nn = ferrule::nn;
using namespace std::chrono_literals;
extern fr::Device device;
extern fr::Graph graph;
extern fr::Program program;
"""


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    note: str
    code: str


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page: Path, language: str) -> list[Block]:
    text = page.read_text(encoding="utf-8")
    return [
        Block(page, text.count("\n", 0, found.start("code")) + 1, found["note"] or "", found["code"])
        for found in BLOCK.finditer(text)
        if found["language"] == language
    ]


def as_one_file(all_blocks: list[Block]) -> str:
    """Parsing the headers takes far longer than the blocks do, so they share that."""
    includes = [line for block in all_blocks for line in INCLUDE.findall(block.code)]
    parts = [PRELUDE, *includes, SURROUNDINGS]
    for number, block in enumerate(all_blocks):
        code = f'#line {block.line} "{block.page.as_posix()}"\n{INCLUDE.sub("", block.code)}'
        if block.note != "top level" and "int main(" not in block.code:
            code = f"void example({block.note.removeprefix('given:')}) {{{{\n{code}}}}}"
        parts.append(f"namespace block_{number} {{\n{code}\n}}")
    return "\n".join([*parts, "}"])


def main() -> int:
    chosen = [Path(name) for name in sys.argv[1:]] or pages()
    source = as_one_file([block for page in chosen for block in blocks(page, "cpp")])
    flags = ["-std=c++20", "-fsyntax-only", f"-I{ROOT / 'include'}", f"-I{ROOT / 'src'}", "-x", "c++", "-"]
    status = subprocess.run([os.environ.get("CXX", "c++"), *flags], input=source, text=True).returncode
    if status != 0:
        print(__doc__, file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main())
