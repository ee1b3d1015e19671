"""Optimizing, lowering and planning memory keep the answers of random graphs."""

import os

import numpy as np
import pytest
from random_graphs import SIZES, RandomGraph, feeds

import tenonrt as crt

SEEDS = int(os.environ.get("TENONRT_RANDOM_GRAPHS", "300"))


def one_operator_at_a_time(graph, inputs):
    """The outputs, with every value asked for, so that none shares memory or is overwritten."""
    values = [value for node in graph.nodes() for value in node.outputs]
    results = dict(zip(values, graph.evaluate(values, inputs), strict=True))
    return [results[value] for value in graph.outputs()]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_graph_gives_the_same_answers_optimized_and_finalized(seed):
    source = RandomGraph(seed).graph
    optimized, finalized = source.clone(), source.clone()
    assert optimized.optimize().converged
    served = optimized.clone()
    served.finalize()
    finalized.finalize("highest")
    for sizes in [*SIZES, (0, 2)]:
        try:
            expected = one_operator_at_a_time(source, feeds(*sizes))
        except crt.InvalidArgumentError:
            assert sizes not in SIZES[:3]
            continue
        for graph in (source, optimized, finalized, served):
            for got, wanted in zip(graph.run(feeds(*sizes)), expected, strict=True):
                np.testing.assert_allclose(got.numpy(), wanted.numpy(), rtol=1e-4, atol=1e-4, strict=True)
