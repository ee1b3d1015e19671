"""Layer and RMS normalization are recognized by what they compute."""

import numpy as np
import pytest
from fusing import fused
from models import rand

CUBE = {"x": [4, 4, 4]}
NUMBERS = {"axes": [-1], "two": 2, "one": 1, "eps": 1e-3, "power": -0.5, "gamma": rand(4), "beta": rand(4, seed=1)}
CENTER = "mean = ReduceMean(x, axes); d = Sub(x, mean); "
VARIANCE = "q = Pow(d, two); v = ReduceMean(q, axes); e = Add(v, eps); "
QUOTIENTS = [
    "s = Sqrt(e); u = Div(d, s); n = Mul(u, gamma)",
    "s = Sqrt(e); r = Reciprocal(s); u = Mul(r, d); n = Mul(gamma, u)",
    "s = Sqrt(e); r = Div(one, s); u = Mul(r, gamma); n = Mul(d, u)",
    "s = Sqrt(e); u = Mul(gamma, d); n = Div(u, s)",
    "r = Pow(e, power); n = Mul(d, r)",
    "r = Pow(e, power); u = Mul(d, r); n = Mul(u, two)",
]
LAYER = CENTER + VARIANCE + QUOTIENTS[0] + "; out: y = Add(beta, n)"


@pytest.mark.parametrize("quotient", QUOTIENTS)
def test_every_spelling_becomes_one_operator(quotient):
    assert fused(CENTER + VARIANCE + quotient + "; out: y = Add(n, beta)", CUBE, **NUMBERS) == ["LayerNormalization"]
    source = "d = Neg(x); " + VARIANCE.replace("Pow(d, two)", "Mul(d, d)") + quotient
    assert fused(source, CUBE, outputs="n_out", **NUMBERS) == ["Neg", "RMSNormalization"]


def test_the_mean_may_be_scaled_on_its_own():
    rest = """s = Sqrt(e); r = Reciprocal(s); f = Mul(r, gamma); a = Mul(x, f); b = Mul(mean, f); c = Sub(beta, b)
              out: y = Add(a, c)"""
    assert fused(CENTER + VARIANCE + rest, CUBE, **NUMBERS) == ["LayerNormalization"]


def test_several_last_axes_are_normalized_together():
    changes = {"axes": [2, 1], "gamma": rand(4, 4), "beta": rand(1, 4, 4)}
    assert fused(LAYER, CUBE, **NUMBERS | changes) == ["LayerNormalization"]


def test_the_casts_of_a_half_precision_model_are_absorbed():
    source = "d = Cast(x, to=1); " + VARIANCE + QUOTIENTS[4] + "; h = Cast(n, to=10); out: y = Mul(gamma, h)"
    constants = NUMBERS | {"gamma": rand(4).astype(np.float16)}
    assert fused(source, {"x": ("float16", [3, 4])}, **constants) == ["RMSNormalization"]


@pytest.mark.parametrize("change", [{"axes": [1]}, {"axes": [0, 2]}, {"two": 4}, {"eps": np.abs(rand(4))}])
def test_other_statistics_stay(change):
    assert fused(LAYER, CUBE, **NUMBERS | change).count("ReduceMean") == 2


@pytest.mark.parametrize("gamma", [rand(4, 1), rand(1, 1, 1, 4)])
def test_a_scale_along_another_axis_or_of_higher_rank_stays_outside(gamma):
    assert fused(LAYER, CUBE, **NUMBERS | {"gamma": gamma}) == ["LayerNormalization", "Mul", "Add"]


@pytest.mark.parametrize("inner", ["mean", "d", "v", "s"])
def test_a_normalization_whose_inner_value_is_needed_stays(inner):
    assert fused(LAYER, CUBE, outputs=f"y {inner}_out", **NUMBERS).count("ReduceMean") == 2
