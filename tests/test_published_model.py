"""A model as its publisher made it, and the demo that runs it."""

import os
import re
import socket
import subprocess
import sys

import demo
import numpy as np
import onnxruntime
import pytest

import tenonrt as crt


@pytest.fixture(scope="module")
def encoder():
    try:
        return demo.published_encoder()
    except demo.OfflineError as error:
        pytest.skip(str(error))


def run_demo(*words, **variables):
    """What it printed, and the sentences in the order of their rank."""
    command = [sys.executable, demo.__file__, *words]
    text = subprocess.check_output(command, env={**os.environ, **variables}, text=True)
    assert re.search(rf"in \d+\.\d+ ms \(instruction set: {crt.cpu_isa()};", text)
    return text, re.findall(r"^ +-?\d\.\d+  (.*)", text, re.MULTILINE)


def test_minilm_matches_onnx_runtime_on_a_padded_batch(encoder):
    path, tokenize = encoder
    feeds = demo.padded_batch(["Yes.", *demo.SENTENCES, " ".join(demo.SENTENCES)], tokenize)
    assert not feeds["attention_mask"].all()
    (expected,) = onnxruntime.InferenceSession(path).run(None, feeds)
    (actual,) = crt.onnx.load(path, precision="highest").run(feeds)
    assert actual.shape == expected.shape
    assert np.linalg.norm(actual.numpy() - expected) <= 2e-5 * np.linalg.norm(expected)


def test_the_demo_ranks_by_meaning(encoder):
    sentences = ["How old is the town hall?", "Puppies need feeding three times a day."]
    text, ranking = run_demo("How often should a young dog eat?", *sentences)
    assert f"Model: {demo.REPOSITORY}" in text
    assert ranking == sentences[::-1]


def test_offline_the_demo_says_so_and_runs_a_model_that_it_builds(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # It does not listen, so connections are refused.
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        text, ranking = run_demo(HF_ENDPOINT=endpoint, HF_HUB_CACHE=str(tmp_path), no_proxy="127.0.0.1")
    assert text.startswith(f"Offline: cannot download {demo.REPOSITORY}")
    assert sorted(ranking) == sorted(demo.SENTENCES)
    assert ranking[0].startswith("Yeast")
