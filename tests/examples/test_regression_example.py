import json
import re


def usable_devices(ferrule):
    return [device["id"] for device in json.loads(ferrule("devices --json"))["devices"] if device["usable"]]


def test_prints_the_textbook_line_on_every_device(program, ferrule):
    line = "Σx = 135, Σy = 6062, Σxy = 136695, Σx² = 3475, intercept 994.9048, slope 0.685714"
    assert program("regression").stdout.splitlines() == [f"{device}: {line}" for device in usable_devices(ferrule)]


def test_times_random_points(program):
    assert re.search(
        r"4194304 points in [\d.]+ ms, intercept 3.000, slope 2.000", program("regression", "--time", "cpu").stdout
    )
