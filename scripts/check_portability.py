"""Checks that no code outside src/base, other than the tests, assumes POSIX. Prints every line that does."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from check_layers import INCLUDE, SUFFIXES

FOLDERS = ["src", "include", "cli", "python", "examples", "bench"]
HEADER = re.compile(
    r"(sys|linux|net|netinet|arpa)/.*|(aio|alloca|dirent|dlfcn|endian|err|execinfo|fcntl|fnmatch|ftw|getopt|glob|grp"
    r"|libgen|link|netdb|poll|pthread|pwd|regex|sched|semaphore|spawn|strings|syslog|termios|unistd)\.h"
)
# What the standard headers of a POSIX system declare and those of Windows do not, and paths that only it has.
USE = re.compile(
    r"(?<![\w.>])(aligned_alloc|clock_gettime|drand48|fdopen|fileno|fseeko|ftello|gmtime_r|localtime_r|memmem|mkdtemp"
    r"|mkstemp|nanosleep|pclose|popen|posix_\w+|pthread_\w+|realpath|setenv|sigaction|strn?casecmp|strerror_r|strndup"
    r"|strtok_r|unsetenv|usleep)\s*\(|\b(ssize_t|pid_t|SIGPIPE|PATH_MAX|M_PI|M_E|M_SQRT2|M_LN2)\b|\"/(dev|proc|sys|tmp)\b"
)


def violations(path: Path) -> Iterator[str]:
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        include = INCLUDE.match(line)
        if found := HEADER.fullmatch(include[1]) if include else USE.search(line.partition("//")[0]):
            yield f"{number}: {found[0].strip('( ')} assumes POSIX, and so belongs in src/base"


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1]).resolve()
    paths = [path for folder in FOLDERS for path in sorted((root / folder).rglob("*")) if path.suffix in SUFFIXES]
    outside = [path for path in paths if not path.is_relative_to(root / "src/base")]
    found = [f"{path.relative_to(root)}:{violation}" for path in outside for violation in violations(path)]
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
