"""Operators whose input is a dying intermediate write over it, with the same results."""

import numpy as np
import onnx
import pytest
from oracle import assert_same, oracle_results

import tenonrt as crt


@pytest.mark.parametrize(
    "body",
    [
        "b = Erf(a)",
        "b = Mul(a, a)",
        "b = Sub(row, a)",
        "b = Sum(a, row, a)",
        "b = Mean(row, a, x)",
        "less = Less(a, row) b = Where(less, a, row)",
        "whole = Cast<to = 6>(a) doubled = Add(whole, whole) b = Cast<to = 1>(doubled)",
        "b = Softmax(a)",
        "b = LogSoftmax<axis = 1>(a)",
        "b = CumSum<exclusive = 1>(a, one)",
        "b = LayerNormalization(a, row, row)",
        "b = InstanceNormalization(a, row, row)",
        "positive = Abs(row) b = BatchNormalization(a, row, row, row, positive)",
        "b = LpNormalization<axis = 1>(a)",
    ],
)
def test_overwriting_an_input_changes_nothing(body):
    proto = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 21]>
        chain (float[9, 67, 67] x, float[67] row) => (float[] y) <int64 one = {{1}}> {{
            a = Neg(x)
            {body}
            y = Neg(b)
        }}""")
    generator = np.random.default_rng(0)
    feeds = {"x": generator.standard_normal((9, 67, 67), "float32"), "row": generator.standard_normal(67, "float32")}
    graph = crt.io.OnnxModel.open(proto).compile()
    graph.finalize("highest")
    assert_same(graph.run(feeds)[0], oracle_results(proto, feeds)[0])
