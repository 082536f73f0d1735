"""Adds up the JUnit reports named as arguments, and says why tests were skipped. A missing report is a failure."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def main() -> int:
    passed = 0
    failures = []
    skipped: Counter[str] = Counter()
    for report in map(Path, sys.argv[1:]):
        if not report.exists():
            failures.append(f"{report.stem}, which did not run to its end")
            continue
        for case in ElementTree.parse(report).iter("testcase"):
            if case.find("failure") is not None or case.find("error") is not None:
                failures.append(f"{case.get('classname')}.{case.get('name')}")
            elif (skip := case.find("skipped")) is not None:
                # GoogleTest puts the file and line before the reason.
                skipped[skip.get("message", "").strip().rpartition("\n")[2]] += 1
            elif case.get("status") == "notrun":
                skipped["disabled"] += 1
            else:
                passed += 1

    for reason, count in skipped.most_common():
        print(f"Skipped {count}: {reason}")
    for name in failures:
        print(f"Failed: {name}")
    print(f"{passed} passed, {len(failures)} failed, {skipped.total()} skipped")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
