"""Optimize a small model, and hold its answers to those that it gave before."""

import numpy as np
from models import build, op_types, rand
from oracle import assert_same


def typed(inputs, dtype):
    return {name: spec if isinstance(spec, tuple) else (dtype, spec) for name, spec in inputs.items()}


def prepared(source, inputs, outputs, dtype, constants):
    """Python numbers among the constants take `dtype`, and lists int64."""
    kinds = {float: dtype, int: dtype, list: np.int64}
    arrays = {name: np.asarray(value, kinds.get(type(value))) for name, value in constants.items()}
    return build(source, typed(inputs, dtype), outputs, arrays)


def fused(source, inputs=None, *, outputs="y", feeds=None, dtype="float32", tolerance=None, **constants):
    """The operators that are left."""
    inputs = typed(inputs or {"x": [3, 8]}, dtype)
    graph = prepared(source, inputs, outputs, dtype, constants)
    feeds = feeds or [[(2 * rand(*dims, seed=i)).astype(kind) for i, (kind, dims) in enumerate(inputs.values())]]
    before = [graph.run(feed) for feed in feeds]
    graph.optimize()
    for feed, expected in zip(feeds, before, strict=True):
        for result, wanted in zip(graph.run(feed), expected, strict=True):
            assert_same(result, wanted, tolerance)
    return op_types(graph)
