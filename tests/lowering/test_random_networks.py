"""Networks of random layers give the same results lowered as built."""

import random

import numpy as np
import pytest
from networks import Network

WIDTHS = [1, 3, 8, 16, 20, 32, 48, 72]


def convolve(net, pick, x, channels, _):
    group = pick([1, 1, 1, channels, *(n for n in (2, 4, 8) if channels % n == 0)])
    filters = pick(WIDTHS) if group == 1 else pick([channels, channels, 2 * group])
    kernel = pick([(1, 1), (3, 3), (3, 3), (5, 5), (1, 7), (2, 3)])
    return net.conv(x, channels, filters, kernel, group, auto_pad=pick(["SAME_UPPER", "SAME_LOWER"])), filters


def activate(net, pick, x, channels, _):
    return pick([net.Relu, net.HardSwish, net.Elu, net.Tanh, lambda x: net.Mul(x, net.Sigmoid(x))])(x), channels


def combine(net, pick, x, channels, values):
    other = pick([name for name, width in values if width in (1, channels)])
    return pick([net.Add, net.Add, net.Mul, net.Sub])(*pick([(x, other), (other, x)])), channels


def join(net, pick, x, channels, values):
    parts = [(x, channels), *(pick(values) for _ in range(pick([1, 2, 3])))]
    return net.Concat(*(name for name, _ in parts), axis=1), sum(width for _, width in parts)


def narrow(net, pick, x, channels, _):
    first = pick(range(channels))
    end = pick(range(first, channels)) + 1
    return net.Slice(x, [first], [end], [1]), end - first


def pool(net, pick, x, channels, _):
    return pick([net.MaxPool, net.AveragePool])(x, kernel_shape=[3, pick([2, 3])], auto_pad="SAME_UPPER"), channels


def gate(net, pick, x, channels, _):
    return net.Mul(x, net.HardSigmoid(net.conv(net.GlobalAveragePool(x), channels, channels))), channels


def normalize(net, pick, x, channels, _):
    return net.BatchNormalization(x, *net.normal(3, channels), 1 + np.abs(net.normal(channels))), channels


LAYERS = [convolve, convolve, convolve, activate, activate, combine, combine, join, narrow, pool, gate, normalize]


@pytest.mark.parametrize("seed", range(60))
def test_lowering_keeps_the_results(seed):
    pick = random.Random(seed).choice
    net = Network(pick([1, 2]), pick(WIDTHS), pick([1, 5, 14, 23]), pick([2, 9, 16, 70]))
    values = [("x", net.x.shape[1])]
    for _ in range(14):
        values.append(pick(LAYERS)(net, pick, *pick([values[-1]] * 3 + [pick(values)]), values))
    last = net.conv(*values[-1], 5)
    net.check(last, pick(values[1:])[0], precision=pick(["high", "highest"]), tolerance=1e-4)
