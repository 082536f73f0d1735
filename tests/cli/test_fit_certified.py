"""`ferrule fit` against the certified results of NIST's Statistical Reference Datasets, on every device."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest

# Each set's degree, and the correct digits that its worst coefficient must have.
SETS = {"Norris": (1, 11), "Longley": (1, 10), "Wampler1": (5, 8), "Filip": (10, 6)}


def correct_digits(found, certified):
    """The log relative error, or the log absolute error where the certified value is 0."""
    error = np.abs(np.subtract(found, certified)) / np.where(np.equal(certified, 0), 1, np.abs(certified))
    return float(-np.log10(max(np.max(error), 1e-15)))


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("device", ["cpu", "cuda", "vulkan"])
def test_certified_digits(ferrule, require_device, name, device):
    source = Path(os.environ.get("FERRULE_NIST", "/nonexistent"), f"{name}.dat")
    if not source.is_file():
        pytest.skip(f"FERRULE_NIST does not name a folder with {source.name}")
    require_device(device)
    head, _, rows = source.read_text().rpartition("Data:")
    Path("table.csv").write_text("".join(",".join(row.split()) + "\n" for row in rows.splitlines()))
    certified = np.array(re.findall(r"^\s+B\d+\s+(\S+)\s+(\S+)\s*$", head, re.MULTILINE), dtype=float)
    degree, digits = SETS[name]

    fit = json.loads(ferrule(f"fit table.csv --y y --degree {degree} --device {device} --json"))

    reached = correct_digits(fit["coefficients"], certified[:, 0])
    print(f"{name} on {device}: {reached:.1f} digits")
    assert reached >= digits
    assert correct_digits(fit["standard_errors"], certified[:, 1]) >= 6
    assert correct_digits(fit["r_squared"], float(re.findall(r"R-Squared\s+(\S+)", head)[0])) >= 10
