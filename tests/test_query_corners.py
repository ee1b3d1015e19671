"""Walks, paths and structure on wrong arguments, extreme graphs and extreme costs."""

import gc
import math
from itertools import product

import networkx as nx
import pytest
from models import build, edge_key, names, nodes, refused
from onnx import helper
from test_paths import cost_of, ladder

from tenonrt.graph import TopologicalOrder, WeightedPath


@pytest.mark.parametrize(
    "query",
    [
        lambda g, x: g.walk("x"),
        lambda g, x: g.walk(x, direction=0),
        lambda g, x: g.walk(x, max_depth=1.5),
        lambda g, x: g.walk(x, stop_at=[x]),
        lambda g, x: g.visit(x, None),
        lambda g, x: g.visit(x, lambda _: True),
        lambda g, x: g.topological_order("DepthFirst"),
        lambda g, x: g.random_topological_order(None),
        lambda g, x: g.has_path(x, x, avoid=x),
        lambda g, x: g.critical_path(lambda _: "1"),
        lambda g, x: g.producer_cone(["x"]),
    ],
)
def test_an_argument_of_the_wrong_type_is_a_type_error(diamond, query):
    with refused(diamond, error=TypeError):
        query(diamond, diamond.node("x"))


@pytest.mark.parametrize("bound", ["max_depth", "max_nodes", "cutoff", "limit"])
def test_a_negative_bound_is_refused_by_name(diamond, bound):
    x = diamond.node("x")
    with refused(diamond, naming=bound):
        diamond.walk(x, **{bound: -1}) if bound.startswith("max") else diamond.all_simple_paths(x, x, **{bound: -1})


def test_zero_is_a_bound_like_any_other(diamond):
    x, head = nodes(diamond, "x head")
    assert diamond.ancestors(x, max_nodes=0) == list(diamond.all_simple_paths(x, head, limit=0)) == []
    assert diamond.has_path(x, x, cutoff=0) and not diamond.has_path(x, head, cutoff=0)


def test_every_cutoff_gives_the_exact_count_and_the_cheapest_path(dag):
    for src, dst in product(dag.feeds, dag.operators):
        every = list(nx.all_simple_edge_paths(dag.nx, src, dst))
        ends = nodes(dag.graph, [src, dst])
        for cutoff in range(8):
            allowed = [path for path in every if len(path) <= cutoff]
            assert dag.graph.count_paths(*ends, cutoff=cutoff) == len({tuple(e[1] for e in p) for p in allowed})
            cheapest = dag.graph.shortest_path(*ends, cutoff=cutoff, edge_cost=lambda e: cost_of(edge_key(e)))
            assert (cheapest and cheapest.cost) == min((sum(map(cost_of, p)) for p in allowed), default=None)


def test_paths_under_a_cutoff_are_counted_past_64_bits():
    blocks = [f"n{i} = Neg(s{i}); s{i + 1} = Add(s{i}, n{i})" for i in range(200)]
    graph = build(";".join(["s0 = Relu(x)", *blocks]), outputs="s200_out")
    assert graph.count_paths(*nodes(graph, "s0 s200"), cutoff=290) == sum(math.comb(200, k) for k in range(91))


def test_a_listing_skips_countless_paths_that_lead_nowhere():
    graph, src, dst = ladder(*[2] * 80)
    assert list(graph.all_simple_paths(src, dst, cutoff=159)) == []
    assert list(graph.all_simple_edge_paths(src, dst, avoid=[graph.node("s78")])) == []
    assert [names(path) for path in graph.find_paths_to(src, lambda node: node.name == "s0a1")] == [["x", "s0a1"]]


def test_a_cost_may_be_infinite_but_not_both_ways(diamond):
    x, head = nodes(diamond, "x head")
    assert diamond.shortest_path(x, head, edge_cost=lambda _: math.inf).cost == math.inf
    with refused(diamond, naming="NaN"):
        diamond.shortest_path(x, head, edge_cost=lambda edge: math.inf if edge.src() == x else -math.inf)


def test_a_critical_path_leaves_out_ends_that_cost_less_than_nothing(diamond):
    costs = {"x": -1, "stem": 0, "left": 1, "right": 2, "join": 0, "head": -1}
    assert names(diamond.critical_path(lambda node: costs[node.name]).nodes) == ["stem", "right", "join"]


def test_a_paths_edges_keep_the_keys_that_they_were_found_with(diamond):
    found, expected = diamond.critical_path(), diamond.critical_path()
    expected = WeightedPath(expected.nodes, expected.edges, expected.cost)
    diamond.rename_node(diamond.node("join"), "sum")
    assert found == expected != diamond.critical_path()


def test_min_memory_finishes_one_large_branch_before_it_opens_the_next():
    grown = [f"wide{i} = Concat({', '.join(['x'] * 8)}, axis=0)" for i in range(3)]
    shrunk = [f"sum{i} = ReduceSum(wide{i})" for i in range(3)]
    graph = build(";".join([*grown, *shrunk, "total: y = Sum(sum0, sum1, sum2)"]))
    order = names(graph.topological_order(TopologicalOrder.MinMemory))
    assert all(order.index(f"sum{i}") == order.index(f"wide{i}") + 1 for i in range(3))


def test_a_deep_graph_whose_first_value_reaches_every_node_needs_no_recursion():
    count = 50_000
    chain = [helper.make_node("Add", [f"n{i - 1}" if i else "x", "x"], [f"n{i}"], f"n{i}") for i in range(count)]
    graph = build(chain, outputs={f"n{count - 1}": [2, 4]})
    x, last = nodes(graph, ["x", f"n{count - 1}"])
    assert graph.post_dominators()[x] == last and graph.split_points() == [last]
    assert graph.count_paths(x, last) == count == len(graph.ancestors(last))
    assert len(next(graph.all_simple_paths(x, last, limit=1))) == graph.critical_path().cost == count + 1
    assert graph.find_cycle() is None and len(graph.weakly_connected_components()) == 1
    assert all(graph.topological_order(kind) == graph.nodes() for kind in TopologicalOrder)


def test_listing_views_leaves_the_garbage_collector_as_it_was(diamond):
    for switch in (gc.disable, gc.enable):
        switch()
        assert diamond.layers() and diamond.dominators() and diamond.critical_path() and diamond.edges()
        assert gc.isenabled() == (switch is gc.enable)
