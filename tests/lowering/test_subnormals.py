"""Where subnormal numbers are flushed, and where they are kept."""

import numpy as np
import pytest
from networks import Network
from onnx import TensorProto

TINY = np.float32(2**-140)
HUGE = np.float32(2**100)

PRODUCTS = {
    "dense": lambda net: net.MatMul("x", np.full((16, 16), HUGE)),
    "matmul": lambda net: net.MatMul("x", np.full((1, 16, 16, 16), HUGE)),
    "conv": lambda net: net.Conv("x", np.full((16, 16, 3, 3), HUGE)),
    "depthwise": lambda net: net.Conv("x", np.full((16, 1, 3, 3), HUGE), group=16),
    "attention": lambda net: net.Attention(*[np.ones((1, 16, 16, 16), np.float32)] * 2, "x"),
}


@pytest.fixture(autouse=True)
def _flush(monkeypatch):
    monkeypatch.setenv("TENONRT_FLUSH_SUBNORMALS", "1")


def on_subnormals(build, precision):
    net = Network(1, 16, 16, 16)
    net.x[:] = TINY
    graph = net.compile(build(net))
    graph.finalize(precision)
    return net.run(graph)


@pytest.mark.parametrize("name", PRODUCTS)
@pytest.mark.parametrize("precision", ["highest", "high", "bf16"])
def test_products_flush_on_every_thread_except_at_highest(name, precision):
    (y,) = on_subnormals(lambda net: [PRODUCTS[name](net)], precision)
    assert (y > 0).all() if precision == "highest" else (y == 0).all()


def test_flushing_can_be_turned_off(monkeypatch):
    monkeypatch.setenv("TENONRT_FLUSH_SUBNORMALS", "0")
    (y,) = on_subnormals(lambda net: [PRODUCTS["dense"](net)], "high")
    np.testing.assert_allclose(y, 2**-36, rtol=1e-5)


def test_casts_comparisons_copies_and_float64_keep_them_after_a_product():
    def build(net):
        flushed = PRODUCTS["dense"](net)
        wide = net.Cast("x", to=TensorProto.DOUBLE)
        pooled = net.MaxPool("x", kernel_shape=[2, 2])
        return [flushed, wide, net.Greater("x", flushed), pooled, net.MatMul(wide, np.eye(16) * 2.0**-900)]

    flushed, wide, greater, pooled, product = on_subnormals(build, "high")
    assert not flushed.any() and greater.all()
    assert (wide == TINY).all() and (pooled == TINY).all() and (product == 2.0**-1040).all()
