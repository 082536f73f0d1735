"""Each fault gets one message that names its cause, and leaves every file as it was."""

import resource
import signal
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

import models

RUN = "run m.onnx -i a.npy b.npy -o old.npy"
TRAIN = "train m.onnx --inputs a.npy b.npy --targets a.npy"


@pytest.fixture(autouse=True)
def _valid_files():
    models.sum_and_difference(["n", 3])
    np.save("a.npy", np.ones((2, 3), np.float32))
    np.save("b.npy", np.ones((2, 3), np.float32))
    Path("old.npy").write_text("precious")


def test_the_files_are_valid_to_begin_with(ferrule):
    ferrule(RUN)
    assert np.load("old.npy").tolist() == [[2, 2, 2], [2, 2, 2]]


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "text": lambda path: path.write_text("version 1\nsize 12345\n"),
    "cut in its header": lambda path: path.write_bytes(path.read_bytes()[:20]),
    "cut near its end": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "a folder": lambda path: (path.unlink(), path.mkdir()),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["m.onnx", "b.npy", "b.pb"])
def test_a_damaged_file(ferrule, refused, name, damage):
    ferrule("run m.onnx -i a.npy b.npy -o b.pb")
    DAMAGE[damage](Path(name))
    refused(RUN.replace("b.npy", "b.pb") if name == "b.pb" else RUN, name)


@pytest.mark.parametrize("command", [RUN, "bench m.onnx", "inspect m.onnx"])
def test_unsupported_operators_are_listed_together(refused, command):
    nodes = [helper.make_node("RegexFullMatch", ["a"], ["t"]), helper.make_node("StringNormalizer", ["t"], ["y"])]
    models.save(nodes, {"a": [2, 3], "b": [2, 3]}, {"y": [2, 3]})
    refused(command, "m.onnx", "RegexFullMatch", "StringNormalizer")


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.ones((2, 4), np.float32), ["b.npy", "[2, 4]", "[n, 3]"]),
        (np.ones(6, np.float32), ["b.npy", "[6]", "[n, 3]"]),
        (np.ones((5, 3), np.float32), ["5"]),
        (np.ones((2, 3), np.int32), ["b.npy", "i32", "f32"]),
        (np.full((2, 3), 1e300), ["b.npy", "does not fit"]),
        (np.ones((2, 3), np.complex64), ["b.npy", "c8"]),
        (np.full((2, 3), None), ["b.npy", "|O"]),
        (np.ones((2, 3), [("shape", "f4")]), ["b.npy", "records"]),
    ],
)
def test_a_wrong_shape_or_type(refused, array, words):
    np.save("b.npy", array)
    refused(RUN, "'b'", *words)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-i a.npy", ["'b'", "no file"]),
        ("-i a.npy b.npy a.npy", ["no input is left", "'a', 'b'"]),
        ("-i a.npy c=b.npy", ["no input 'c'", "'a', 'b'"]),
        ("-i a=a.npy a=b.npy", ["'a'", "twice"]),
        ("-i a.npy b.csv", ["b.csv", ".npy"]),
        ("-i a.npy b.npy --device cuda:99", ["cuda"]),
        ("-i a.npy b.npy --device abacus", ["abacus"]),
    ],
)
def test_wrong_arguments(refused, flags, words):
    refused(f"run m.onnx -o old.npy {flags}", *words)


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ("nowhere/d.npy", ["nowhere/d.npy", "No such file"]),
        ("a.npy/d.npy", ["a.npy/d.npy", "Not a directory"]),
        ("folder.npy", ["folder.npy", "Is a directory"]),
        ("d.txt", ["d.txt", ".npy"]),
        ("./old.npy", ["old.npy", "two outputs"]),
        ("product=d.npy", ["'product'", "'sum', 'difference'"]),
    ],
)
def test_a_bad_second_output_leaves_the_first_alone(refused, second, words):
    Path("folder.npy").mkdir()
    refused(f"{RUN} {second}", *words)


def test_an_output_that_is_no_picture_leaves_the_first_alone(refused):
    models.sum_and_difference(["n", 3, 5, 5])
    np.save("a.npy", np.ones((2, 3, 5, 5), np.float32))
    refused("run m.onnx -i a.npy a.npy -o old.npy d.png", "d.png", "'difference'", "[2, 3, 5, 5]")


def test_a_write_that_fails_midway_leaves_the_old_file(refused):
    np.save("a.npy", np.ones((1_000_000, 3), np.float32))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGXFSZ])
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000_000, limits[1]))
    try:
        refused("run m.onnx -i a.npy a.npy -o old.npy", "old.npy", "too large")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("", "command"),
        ("fly", "fly"),
        ("run", "MODEL"),
        ("check", "DIR"),
        (f"{RUN} --fast", "--fast"),
        (f"{RUN} --precision f8", "f8"),
        (f"{RUN} --threads 0", "--threads"),
        (f"{RUN} --range 1,1", "--range"),
        (f"{RUN} --mean 1,2", "--mean"),
        (f"{RUN} --deviation 1,0,1", "--deviation"),
        ("bench m.onnx --shape a=2,3", "a=2,3"),
        ("bench m.onnx --runs 0", "--runs"),
        ("inspect m.onnx --dot --json", "--dot"),
        (f"{RUN} --verify --tolerance nan", "a number above 0"),
        (f"{TRAIN} -o out.onnx --validation nan", "a share below 1"),
        (f"{TRAIN} -o out.onnx --lr -1", "a number from 0 up, not -1"),
        (f"{TRAIN} -o out.onnx --curves curves.png", "SVG"),
        (f"{TRAIN} -o -", "the name of a file"),
        ("fit t.csv --y y --plot fit.jpg", "SVG"),
        ("fit t.csv --y y --predict t.csv -o -", "the name of a file"),
    ],
)
def test_wrong_usage(program, line, word):
    done = program("ferrule", *line.split(), status=2)
    assert done.stdout == ""
    assert word in done.stderr
