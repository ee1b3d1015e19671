"""The work that a profile gives each step."""

import pytest
from networks import Network

from tenonrt.graph import BenchOptions


def test_steps_come_slowest_first_with_their_arithmetic_and_their_packed_bytes():
    net = Network(8, 64)
    graph = net.compile([net.Sin(net.MatMul("x", net.normal(64, 192)))])
    graph.finalize("highest")
    steps = graph.bench([net.x], BenchOptions(iterations=3, profile=True)).profile
    assert steps[0].mean_ms >= steps[1].mean_ms
    work = {step.op_type: (step.gflop_per_s * step.mean_ms * 1e6, step.gb_per_s * step.mean_ms * 1e6) for step in steps}
    assert work["Dense"] == pytest.approx((2 * 8 * 64 * 192, 4 * (8 * 64 + 64 * 192 + 8 * 192)))
    assert work["Sin"] == pytest.approx((8 * 192, 2 * 4 * 8 * 192))
