"""Saved parts are standard ONNX and merge back to their source, and neither step reads a weight."""

import numpy as np
import onnx
import pytest
import roundtrip
from doc_models import transformer
from models import rand


@pytest.mark.parametrize("seed", range(5))
def test_a_transformer_cut_anywhere_runs_elsewhere_and_merges_back(tmp_path, seed):
    onnx.save(transformer(), tmp_path / "source.onnx")
    feeds = {"input_ids": np.arange(10).reshape(2, 5), "attention_mask": np.tril(np.ones((2, 5), np.int64), 3)}
    result = roundtrip.round_trip(tmp_path / "source.onnx", feeds, seed, tmp_path)
    assert result.passes(), result


def test_splitting_and_merging_bring_no_weight_into_memory(tmp_path):
    path = roundtrip.generate(tmp_path, 3 * roundtrip.BOOKKEEPING)
    width = onnx.load(path, load_external_data=False).graph.initializer[0].dims[0]
    result = roundtrip.round_trip(path, {"x0": rand(2, width)}, 0, tmp_path)
    assert result.passes(), result
