"""Times `ferrule fit` on a long table beside pandas and NumPy, each as a whole process, and compares their fits."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PEER = """
import json, sys
import numpy as np, pandas as pd
table = pd.read_csv(sys.argv[1])
y = table.pop("y").to_numpy()
design = np.column_stack([np.ones(len(y)), table.to_numpy()])
print(json.dumps({"coefficients": np.linalg.lstsq(design, y, rcond=None)[0].tolist()}))
"""
# A process starts with the peak memory of its parent, so a small one stands between.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, file=sys.stderr)
"""


def write_table(path: Path, rows: int, predictors: int) -> None:
    random = np.random.default_rng(1)
    with path.open("w") as file:
        print(*(f"x{i + 1}" for i in range(predictors)), "y", sep=",", file=file)
        for done in range(0, rows, 100_000):
            x = random.uniform(0, 100, (min(100_000, rows - done), predictors))
            block = np.column_stack([x, 3 + 2 * x.sum(axis=1) + random.normal(0, 5, len(x))])
            file.write(("%.6f," * predictors + "%.6f\n") * len(x) % tuple(block.ravel().tolist()))


def measure(name: str, command: list[str], runs: int) -> tuple[float, list[float]]:
    """Prints the median time and the peak memory. Gives that time and the coefficients."""
    metered = [sys.executable, "-S", "-c", METER, *command]
    results = [subprocess.run(metered, capture_output=True, text=True, check=True) for _ in range(runs)]
    seconds = statistics.median(float(result.stderr.split()[-2]) for result in results)
    megabytes = max(int(result.stderr.split()[-1]) for result in results) / 1e6
    print(f"{name:<18}{seconds:6.2f} s{megabytes:6.0f} MB")
    return seconds, json.loads(results[0].stdout)["coefficients"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ferrule", default=str(Path(__file__).parents[1] / "build/bin/ferrule"))
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--predictors", type=int, default=1)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--table", type=Path, help="keep the table here, and use it again if it exists")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        table = flags.table or Path(folder, "table.csv")
        if not table.exists():
            write_table(table, flags.rows, flags.predictors)
        ours, fit = measure("ferrule fit", [flags.ferrule, "fit", str(table), "--y", "y", "--json"], flags.runs)
        theirs, wanted = measure("pandas and NumPy", [sys.executable, "-c", PEER, str(table)], flags.runs)
    agree = np.allclose(fit, wanted, rtol=1e-9, atol=0)
    print(f"{theirs / ours:.1f} times as fast; the coefficients {'agree' if agree else 'DIFFER'}")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
