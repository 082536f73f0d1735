"""Models from the Hugging Face hub, on real input, against the framework that they come from.

These download 400 MB, so they run only if FERRULE_HUB is set. They need the packages of requirements.txt here.
"""

import json
import os
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from folders import DEVICES, case_folder, is_written, onnx_runtime, write_calls
from PIL import Image

pytestmark = pytest.mark.skipif(not os.environ.get("FERRULE_HUB"), reason="FERRULE_HUB is not set")

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
# "Hello, world." and "The rain is falling on the roof.", as eSpeak's phonemes.
PHRASES = ["həlˈoʊ, wˈɜːld.", "ðə ɹˈeɪn ɪz fˈɔːlɪŋ ɑːnðə ɹˈuːf."]  # noqa: RUF001


def download(repository, file):
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(repository, file))


def minilm(folder):
    import torch
    from transformers import AutoModel, AutoTokenizer

    shutil.copyfile(download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), folder / "model.onnx")
    source = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer, network = AutoTokenizer.from_pretrained(source), AutoModel.from_pretrained(source).eval()
    calls = []
    for sentences in [["A tensor graph is compiled once and then replayed.", "It rains."], ["Where is the station?"]]:
        tokens = tokenizer(sentences, padding=True, return_tensors="pt")
        with torch.no_grad():
            hidden = network(**tokens).last_hidden_state
        calls.append(([tokens[name] for name in ("input_ids", "attention_mask", "token_type_ids")], [hidden]))
    write_calls(folder, calls)


def piper(folder):
    """The voice is published only as ONNX, for ONNX Runtime."""
    shutil.copyfile(download("rhasspy/piper-voices", VOICE), folder / "model.onnx")
    numbers = json.loads(download("rhasspy/piper-voices", VOICE + ".json").read_text("utf-8"))["phoneme_id_map"]
    speak = onnx_runtime(folder)
    calls = []
    for phrase in PHRASES:
        ids = [numbers[symbol][0] for symbol in "^_" + "_".join(phrase) + "_$"]
        inputs = [np.int64([ids]), np.int64([len(ids)]), np.float32([0, 1, 0])]
        calls.append((inputs, speak(inputs)))
    write_calls(folder, calls, tolerance=1e-3)


def speech():
    """The second phrase, at 16 kHz."""
    import onnx

    samples = onnx.numpy_helper.to_array(onnx.load_tensor(written("piper") / "test_data_set_1/output_0.pb")).ravel()
    return np.interp(np.arange(0, samples.size, 22050 / 16000), np.arange(samples.size), samples)


def export(folder, network, x, dynamo):
    """With an open batch, as users export."""
    import torch

    batch = {"dynamic_shapes": ({0: "batch"},)} if dynamo else {"dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(network, (torch.cat([x, x]),), folder / "model.onnx", input_names=["x"], dynamo=dynamo, **batch)
    with torch.no_grad():
        result = network(x)
    write_calls(folder, [([x], [getattr(result, "last_hidden_state", result)])])


def resnet(folder, dynamo):
    import timm

    network = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    export(folder, network, prepare(Image.open(Path(__file__).parents[2] / "examples/upscale/photo.jpg"))[None], dynamo)


def whisper(folder, dynamo):
    from transformers import WhisperFeatureExtractor, WhisperModel

    features = WhisperFeatureExtractor.from_pretrained("openai/whisper-tiny")
    x = features(speech(), sampling_rate=16000, return_tensors="pt").input_features
    export(folder, WhisperModel.from_pretrained("openai/whisper-tiny").encoder.eval(), x, dynamo)


WRITERS = {
    "minilm": minilm,
    "piper": piper,
    "resnet18-traced": partial(resnet, dynamo=False),
    "resnet18-dynamo": partial(resnet, dynamo=True),
    "whisper-traced": partial(whisper, dynamo=False),
    "whisper-dynamo": partial(whisper, dynamo=True),
}


def written(name):
    folder = case_folder(name)
    if not is_written(folder):
        WRITERS[name](folder)
    return folder


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", WRITERS)
def test_matches_its_source(ferrule, require_device, device, name):
    require_device(device)
    ferrule(f"check --reproducible --device {device}", written(name), timeout=1800)
