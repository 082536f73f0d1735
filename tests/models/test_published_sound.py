"""Trained models that others published, on sound and with carried state, on every device, against ONNX Runtime."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from folders import DEVICES, case_folder, is_written, onnx_runtime, write_calls


def vowel(count, rate=16000):
    """The harmonics of a gliding pitch, in a little noise."""
    time = np.arange(count) / rate
    phase = 2 * np.pi * (140 * time + 20 * time**2)
    voice = sum(np.sin(k * phase) / k for k in range(1, 20))
    return (0.2 * voice + np.random.default_rng(0).normal(0, 0.01, count)).astype(np.float32)


def spectra():
    return np.fft.rfft(vowel(4 * 512).reshape(4, 512) * np.hanning(512))


def stream(run, blocks, state_shapes, settings=()):
    """Each block's call gets the state that the one before it gave."""
    states = [np.zeros(shape, np.float32) for shape in state_shapes]
    for block in blocks:
        inputs = [block.astype(np.float32), *states, *settings]
        outputs = run(inputs)
        states = outputs[1:]
        yield inputs, outputs


def dtln(run):
    return stream(run, np.abs(spectra()).reshape(-1, 1, 1, 257), [(1, 2, 128, 2)])


def gtcrn(run):
    blocks = np.stack([spectra().real, spectra().imag], -1).reshape(-1, 1, 257, 1, 2)
    return stream(run, blocks, [(2, 1, 16, 16, 33), (2, 3, 1, 1, 16), (2, 1, 33, 16)])


def silero(run):
    yield from stream(run, vowel(3 * 576).reshape(3, 1, 576), [(2, 1, 128)], [np.array(16000)])
    yield from stream(run, vowel(4 * 288, 8000).reshape(2, 2, 288), [(2, 2, 128)], [np.array(8000)])


def basic_pitch(run):
    """It scales by its least log magnitude, which is mere rounding error unless the sound has some silence."""
    return stream(run, [np.pad(vowel(33844, 22050), (10000, 0)).reshape(1, -1, 1)], [])


CALLS = {"dtln": dtln, "gtcrn": gtcrn, "silero-vad": silero, "basic-pitch": basic_pitch}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", CALLS)
def test_matches_onnx_runtime(ferrule, require_device, device, name):
    model = Path(os.environ.get("FERRULE_MODELS", "")) / f"{name}.onnx"
    if not model.is_file():
        pytest.skip("FERRULE_MODELS names no folder with the published models")
    require_device(device)
    folder = case_folder(name)
    if not is_written(folder):
        shutil.copyfile(model, folder / "model.onnx")
        write_calls(folder, CALLS[name](onnx_runtime(folder)))
    ferrule(f"check --reproducible --device {device}", folder, timeout=600)
