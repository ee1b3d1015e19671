"""MiniLM written with modules, against the model that its publisher exported."""

import demo
import minilm
import numpy as np
import onnx
import onnxruntime
import pytest

import tenonrt as crt

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def published():
    """A padded batch, and what ONNX Runtime makes of it with the published file."""
    try:
        demo.download("model.safetensors", minilm.REPOSITORY)
        path, tokenize = demo.published_encoder()
    except demo.OfflineError as error:
        pytest.skip(str(error))
    batch = demo.padded_batch(["Yes.", *demo.SENTENCES], tokenize)
    assert not batch["attention_mask"].all()
    return batch, onnxruntime.InferenceSession(path).run(None, batch)[0]


def assert_matches(actual, expected):
    assert actual.shape == expected.shape
    assert np.linalg.norm(np.asarray(actual) - expected) <= 2e-5 * np.linalg.norm(expected)


def test_the_modules_match_the_published_model_eagerly_and_compiled(published):
    batch, expected = published
    encode = crt.compile(minilm.pretrained(), minilm.SIGNATURE)
    assert_matches(encode(**{name: rows[:1] for name, rows in batch.items()}), expected[:1])
    assert_matches(encode(**batch), expected)
    assert (encode.state, encode.recaptures) == (crt.graph.CaptureState.Compiled, 0)


def test_the_example_saves_a_model_that_onnx_runtime_runs(published, tmp_path):
    batch, expected = published
    path = str(tmp_path / "minilm.onnx")
    minilm.main(path)
    onnx.checker.check_model(path, full_check=True)
    assert_matches(onnxruntime.InferenceSession(path).run(["last_hidden_state"], batch)[0], expected)
