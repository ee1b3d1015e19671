"""Elementwise operators that run together."""

import numpy as np
import pytest
from networks import Network
from onnx import TensorProto


def check(net, *outputs):
    return net.check(*outputs, tolerance=0)


@pytest.mark.parametrize("shape", [(2, 3, 5, 7), (1, 3, 130, 257), (3, 3, 1, 2100), (0, 3, 4, 4)], ids=str)
def test_scalars_rows_and_channels_broadcast(shape):
    net = Network(*shape)
    centered = net.Sub(net.Div("x", np.float32(255)), net.normal(3, 1, 1))
    y = net.LeakyRelu(net.Sub(net.normal(shape[-1]), net.Div(centered, net.normal(1, 3, 1, 1))), alpha=0.3)
    assert check(net, y) == ({"Chain": 1} if net.x.size else {})


def test_a_result_may_be_read_twice_within_a_chain():
    net = Network(40, 300)
    gate = net.Neg("x")
    y = net.Mul(net.Mul(gate, net.Sigmoid(gate)), net.Gelu(net.Mul("x", "x"), approximate="tanh"))
    assert check(net, y) == {"Chain": 1}


def test_a_result_that_is_needed_elsewhere_ends_a_chain():
    net = Network(4, 30)
    shared = net.Abs(net.Neg("x"))
    returned = net.Tanh(net.Sqrt(shared))
    outputs = returned, net.Exp(net.Neg(returned)), net.Softmax(shared)
    assert check(net, *outputs) == {"Chain": 3, "Softmax": 1}


def test_too_many_links_or_operands_start_another_chain():
    net = Network(4, 30)
    long = wide = "x"
    for _ in range(10):
        long, wide = net.Sin(long), net.Sub(net.normal(30), wide)
    assert check(net, long, wide) == {"Chain": 4}


def test_smaller_results_other_dtypes_and_longer_sums_are_left_alone():
    net = Network(4, 30)
    small = net.Mul(net.Exp(net.ReduceMax("x")), "x")
    double = net.Exp(net.Neg(net.Cast("x", to=TensorProto.DOUBLE)))
    assert "Chain" not in check(net, small, double, net.Neg(net.Sum("x", "x", "x")), net.Neg(net.Mean("x", "x")))


def test_infinities_and_nans_keep_their_places():
    net = Network(4, 30)
    net.x[0, :3] = np.inf, -np.inf, np.nan
    assert check(net, net.Max(net.Relu(net.Reciprocal("x")), net.Log("x"))) == {"Chain": 1}
