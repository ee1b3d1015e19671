"""Activations are recognized by what they compute."""

import math

import numpy as np
import pytest
from fusing import fused

NUMBERS = {"half": 0.5, "one": 1, "two": 2, "three": 3, "six": 6, "zero": 0, "root": math.sqrt(2), "sixth": 1 / 6}
NUMBERS |= {"inverse": math.sqrt(0.5), "k": math.sqrt(2 / math.pi), "c": 0.044715, "quick": 1.702}
ERF = "s = Div(x, root); g = Erf(s); "
GELU = ERF + "a = Add(g, one); m = Mul(x, a); out: y = Mul(m, half)"
TANH = "; g = Tanh(s); a = Add(one, g); h = Mul(half, x); out: y = Mul(h, a)"
RELU6 = "s = Add(x, three); g = Clip(s, zero, six); "


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (GELU, "Gelu"),
        (ERF + "a = Add(one, g); h = Mul(half, x); out: y = Mul(a, h)", "Gelu"),
        (ERF + "h = Mul(g, half); a = Add(h, half); out: y = Mul(a, x)", "Gelu"),
        (ERF + "h = Div(x, two); m = Mul(h, g); out: y = Add(m, h)", "Gelu"),
        (GELU.replace("Div(x, root)", "Mul(inverse, x)"), "Gelu"),
        ("p = Pow(x, three); q = Mul(p, c); r = Add(x, q); s = Mul(r, k)" + TANH, "Gelu"),
        ("o = Mul(x, c); p = Mul(o, x); q = Add(p, one); r = Mul(x, k); s = Mul(r, q)" + TANH, "Gelu"),
        ("g = Sigmoid(x); out: y = Mul(g, x)", "Swish"),
        ("s = Mul(x, quick); g = Sigmoid(s); out: y = Mul(x, g)", "Swish"),
        (f"g = HardSigmoid(x, alpha={1 / 6}); out: y = Mul(x, g)", "HardSwish"),
        (RELU6 + "m = Mul(x, g); out: y = Div(m, six)", "HardSwish"),
        (RELU6 + "m = Mul(g, sixth); out: y = Mul(m, x)", "HardSwish"),
        (RELU6 + "out: y = Div(g, six)", "HardSigmoid"),
        ("m = Mul(x, c); s = Add(m, half); out: y = Clip(s, zero, one)", "HardSigmoid"),
    ],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", None), ("float16", 2e-2)])
def test_every_spelling_becomes_one_operator(source, expected, dtype, tolerance):
    assert fused(source, dtype=dtype, tolerance=tolerance, **NUMBERS) == [expected]


def test_arithmetic_around_an_activation_stays_outside():
    source = "n = Mul(u, three); " + GELU.replace("x", "n").replace("out: y", "o") + "; out: y = Mul(o, two)"
    assert fused(source, {"u": [5]}, **NUMBERS) == ["Mul", "Gelu", "Mul"]


@pytest.mark.parametrize(
    "change",
    [{"root": 1.414}, {"half": 0.5001}, {"one": 0.999}, {"half": np.full((1, 1, 1), 0.5, np.float32)}],
    ids=["root", "half", "one", "rank"],
)
def test_a_gelu_with_another_constant_stays(change):
    assert "Erf" in fused(GELU, **NUMBERS | change)


@pytest.mark.parametrize("inner", ["s", "g", "a", "m"])
def test_a_gelu_whose_inner_value_is_needed_stays(inner):
    assert "Erf" in fused(GELU, outputs=f"y {inner}_out", **NUMBERS)


def test_a_gate_on_another_value_stays():
    assert fused("g = Sigmoid(u); out: y = Mul(g, x)", {"x": [4], "u": [4]}) == ["Sigmoid", "Mul"]
    assert fused("g = HardSigmoid(x); out: y = Mul(g, x)") == ["HardSigmoid", "Mul"]
    assert fused("out: y = Clip(x, zero, one)", **NUMBERS) == ["Clip"]
