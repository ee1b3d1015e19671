"""Inference follows dims through the arithmetic that exporters write around Shape."""

import numpy as np
import onnx
import pytest

import tenonrt as crt


def inferred_and_run(body):
    """The dims of a tensor whose shape `body` computes as `dims` from `shape`, which is [a, b, 6]: as inferred (None
    where they are not known), and in a run with a = 7 and b = 2."""
    proto = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 22]>
        arithmetic (float[a, b, 6] x) => (float[] y)
        <int64 zero = {{0}}, int64 one = {{1}}, int64 four = {{4}}, int64 minus = {{-1}}> {{
            shape = Shape(x)
            {body}
            y = ConstantOfShape(dims)
        }}""")
    graph = crt.io.OnnxModel.open(proto).compile()
    (spec,) = graph.output_specs()
    inferred = [
        name or (None if size == crt.DYNAMIC else size) for size, name in zip(spec.dims, spec.dim_names, strict=True)
    ]
    return inferred, list(np.asarray(graph.run({"x": np.zeros((7, 2, 6), "float32")})[0]).shape)


@pytest.mark.parametrize(
    "body",
    [
        "unset = Equal(shape, minus) dims = Where(unset, one, shape)",
        "more = Add(shape, four) dims = Sub(more, four)",
        "more = Mul(shape, four) dims = Div(more, four)",
        "negative = Neg(shape) dims = Abs(negative)",
        "dims = Max(zero, minus, shape)",
        "narrow = Cast<to = 6>(shape) dims = Cast<to = 7>(narrow)",
        "p = GreaterOrEqual(shape, zero) q = Less(shape, zero) r = Not(q) s = And(p, r) dims = Where(s, shape, one)",
    ],
)
def test_dims_survive_arithmetic_that_leaves_them_unchanged(body):
    assert inferred_and_run(body) == (["a", "b", 6], [7, 2, 6])


def test_a_product_of_dims_is_an_expression():
    (inferred,), result = inferred_and_run("dims = ReduceProd(shape)")
    assert [eval(inferred, {"a": 7, "b": 2})] == result == [84]


def test_what_is_not_proven_is_not_claimed():
    assert inferred_and_run("big = Greater(shape, four) dims = Where(big, one, shape)") == ([None, None, 1], [1, 2, 1])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("n = Neg(shape) q = Div(n, four) dims = Neg(q)", [1, 0, 1]),
        ("n = Sub(one, shape) q = Div(n, four) dims = Add(q, four)", [3, 4, 3]),
        ("n = Neg(shape) dims = Mod(n, four)", [1, 2, 2]),
        ("n = Neg(shape) r = Mod<fmod = 1>(n, four) dims = Neg(r)", [3, 2, 2]),
    ],
)
def test_division_of_negative_dims_rounds_as_the_kernels_do(body, expected):
    inferred, result = inferred_and_run(body)
    assert result == expected
    for dim, size in zip(inferred, expected, strict=True):
        assert dim is None or eval(str(dim), {"a": 7, "b": 2}) == size
