"""Listing, counting and weighing the paths between nodes."""

import math
from itertools import product

import networkx as nx
import pytest
from models import PRECONDITION, X, build, edge_key, names, nodes, outcome, refused

from tenonrt.graph import MAX_PATHS_WITHOUT_LIMIT, WeightedPath

LISTINGS = {
    "all_simple_paths": lambda g, src, dst, **kw: g.all_simple_paths(src, dst, **kw),
    "all_simple_edge_paths": lambda g, src, dst, **kw: g.all_simple_edge_paths(src, dst, **kw),
    "find_paths_to": lambda g, src, dst, **kw: g.find_paths_to(src, lambda node: node == dst, **kw),
}
each_listing = pytest.mark.parametrize("listing", LISTINGS.values(), ids=LISTINGS)


def ladder(*widths):
    """A graph that fans out and joins once per width, with its two ends; it has prod(widths) paths."""
    statements, tip = [], "x"
    for stage, width in enumerate(widths):
        arms = [f"s{stage}a{arm}" for arm in range(width)]
        statements += [f"{arm} = Neg({tip})" for arm in arms] + [f"s{stage} = Sum({', '.join(arms)})"]
        tip = f"s{stage}"
    graph = build(";".join(statements), outputs=f"{tip}_out")
    return graph, graph.node("x"), graph.node(tip)


def cost_of(key):
    """A small cost, often negative, that tells parallel edges apart."""
    src, dst, (src_port, dst_port) = key
    return float((3 * ord(src[-1]) + 5 * ord(dst[-1]) + src_port + 4 * dst_port) % 7 - 2)


def node_path(src, edges):
    return (src, *(dst for _, dst, _ in edges))


@pytest.fixture(params=["unbounded", "cutoff", "avoid", "edge_filter"])
def bounded(request, dag):
    """The keyword arguments of one bound, and a brute-force listing of the edge paths that it allows."""
    avoided = [dag.operators[2], dag.operators[5]]
    bounds, allows = {
        "unbounded": ({}, lambda src, path: True),
        "cutoff": ({"cutoff": 3}, lambda src, path: len(path) <= 3),
        "avoid": ({"avoid": nodes(dag.graph, avoided)}, lambda src, path: not {*avoided} & {*node_path(src, path)}),
        "edge_filter": (
            {"edge_filter": lambda edge: cost_of(edge_key(edge)) < 3},
            lambda src, path: all(cost_of(key) < 3 for key in path),
        ),
    }[request.param]

    def paths(src, dst):
        found = [[]] if src == dst else nx.all_simple_edge_paths(dag.nx, src.name, dst.name)
        return sorted(tuple(path) for path in found if allows(src.name, path))

    return bounds, paths


def test_listings_counts_and_reachability_match_brute_force(dag, bounded):
    graph, (bounds, paths) = dag.graph, bounded
    for src, dst in product(graph.nodes(), repeat=2):
        by_edge = paths(src, dst)
        by_node = sorted({node_path(src.name, path) for path in by_edge})
        assert sorted(tuple(map(edge_key, p)) for p in graph.all_simple_edge_paths(src, dst, **bounds)) == by_edge
        assert sorted(tuple(names(p)) for p in graph.all_simple_paths(src, dst, **bounds)) == by_node
        assert graph.count_paths(src, dst, **bounds) == len(by_node)
        assert graph.has_path(src, dst, **bounds) == bool(by_node)


def test_shortest_and_cheapest_paths_match_brute_force(dag, bounded):
    graph, (bounds, paths) = dag.graph, bounded
    for src, dst in product(graph.nodes(), repeat=2):
        allowed = paths(src, dst)
        shortest = graph.shortest_path(src, dst, **bounds)
        cheapest = graph.shortest_path(src, dst, edge_cost=lambda edge: cost_of(edge_key(edge)), **bounds)
        if not allowed:
            assert shortest is None and cheapest is None
            continue
        assert tuple(names(shortest)) in {node_path(src.name, path) for path in allowed}
        assert len(shortest) - 1 == min(map(len, allowed))
        taken = tuple(map(edge_key, cheapest.edges))
        assert taken in allowed and tuple(names(cheapest.nodes)) == node_path(src.name, taken)
        assert cheapest.cost == sum(map(cost_of, taken)) == min(sum(map(cost_of, path)) for path in allowed)


def test_find_paths_to_ends_at_the_first_accepted_node(dag, bounded):
    graph, (bounds, paths) = dag.graph, bounded
    start, targets = graph.node("x0"), set(dag.operators[3::2])
    reaching = {node_path("x0", path) for target in nodes(graph, targets) for path in paths(start, target)}
    found = graph.find_paths_to(start, lambda node: node.name in targets, **bounds)
    assert sorted(tuple(names(path)) for path in found) == sorted(p for p in reaching if not targets & {*p[:-1]})


def test_parallel_edges_are_one_node_path_and_two_edge_paths():
    graph = build("square: y = Mul(x, x)")
    x, square = graph.nodes()
    assert [list(path) for path in graph.all_simple_paths(x, square)] == [[x, square]]
    assert graph.count_paths(x, square) == 1
    assert sorted(edge.dst_port() for (edge,) in graph.all_simple_edge_paths(x, square)) == [0, 1]
    cheapest = graph.shortest_path(x, square, edge_cost=lambda edge: 5.0 - edge.dst_port())
    assert isinstance(cheapest, WeightedPath) and (cheapest.cost, cheapest.edges[0].dst_port()) == (4.0, 1)


@each_listing
def test_a_listing_is_an_iterator_whose_search_is_already_done(diamond, listing):
    asked = []
    found = listing(diamond, *nodes(diamond, "x head"), edge_filter=lambda edge: asked.append(edge) or True)
    asked_at_the_call = len(asked)
    assert iter(found) is found and len(list(found)) == 2
    assert len(asked) == asked_at_the_call > 0


@each_listing
def test_a_limit_returns_the_first_paths(listing):
    graph, src, dst = ladder(2, 3)
    everything = list(listing(graph, src, dst))
    assert len(everything) == 6
    for limit in (1, 4, 6, 50):
        assert list(listing(graph, src, dst, limit=limit)) == everything[:limit]


@each_listing
def test_too_many_paths_are_refused_unless_a_limit_is_given(listing):
    assert MAX_PATHS_WITHOUT_LIMIT == 10_000
    assert sum(1 for _ in listing(*ladder(100, 100))) == 10_000
    graph, src, dst = ladder(73, 137)
    with refused(graph):
        listing(graph, src, dst)
    assert sum(1 for _ in listing(graph, src, dst, limit=20_000)) == 10_001


def test_astronomically_many_paths_are_counted_exactly_and_searched_quickly():
    graph, src, dst = ladder(*[3] * 45)
    assert graph.count_paths(src, dst) == 3**45
    assert len(list(graph.all_simple_paths(src, dst, limit=2))) == 2
    assert len(graph.shortest_path(src, dst)) == graph.critical_path().cost == 91


@pytest.mark.parametrize("weigh_nodes", [False, True])
@pytest.mark.parametrize("weigh_edges", [False, True])
def test_critical_path_is_the_costliest_of_all(dag, weigh_nodes, weigh_edges):
    def node_cost(name):
        return 1.0 + ord(name[-1]) % 4 if weigh_nodes else float(not weigh_edges)

    def edge_cost(key):
        return 3.0 + cost_of(key) if weigh_edges else 0.0

    def total(path):
        return sum(map(node_cost, node_path(path[0][0], path))) + sum(map(edge_cost, path))

    found = dag.graph.critical_path(
        node_cost=(lambda node: node_cost(node.name)) if weigh_nodes else None,
        edge_cost=(lambda edge: edge_cost(edge_key(edge))) if weigh_edges else None,
    )
    every = [path for src in dag.feeds for dst in dag.operators for path in nx.all_simple_edge_paths(dag.nx, src, dst)]
    taken = [edge_key(edge) for edge in found.edges]
    assert taken in every and tuple(names(found.nodes)) == node_path(taken[0][0], taken)
    assert found.cost == total(taken) == max(map(total, every))


@pytest.mark.parametrize(
    "query",
    [
        lambda g, cost: g.shortest_path(*nodes(g, "x head"), edge_cost=cost),
        lambda g, cost: g.critical_path(node_cost=cost),
        lambda g, cost: g.critical_path(edge_cost=cost),
    ],
    ids=["shortest", "critical by node", "critical by edge"],
)
def test_a_cost_is_never_nan_and_finds_the_graph_busy(diamond, query):
    with refused(diamond):
        query(diamond, lambda _: math.nan)
    seen = set()
    query(diamond, lambda _: seen.add(outcome(diamond.run, [X])) or 1.0)
    assert seen == {PRECONDITION}


@pytest.mark.parametrize(
    "query", ["all_simple_paths", "all_simple_edge_paths", "count_paths", "has_path", "shortest_path"]
)
def test_a_foreign_end_or_obstacle_is_refused(diamond, foreign, query):
    x, head = nodes(diamond, "x head")
    with refused(diamond, foreign, naming="head"):
        getattr(diamond, query)(x, foreign.node("head"))
    with refused(diamond, foreign, naming="left"):
        getattr(diamond, query)(x, head, avoid=[foreign.node("left")])
