"""Dominators, regions, cones, convexity and connectivity."""

import random
from itertools import permutations, product

import networkx as nx
import pytest
from models import X, build, names, nodes, refused

ROOT = "<root>"


def rooted(twin, starts):
    result = nx.DiGraph(twin)
    result.add_edges_from((ROOT, start) for start in starts)
    return result


def dominator_chains(dag, post=False):
    """For each node: itself, then its (post-)dominators, nearest first."""
    ends = [dag.origin[name][0] for name in dag.outputs]
    nearest = nx.immediate_dominators(rooted(dag.nx.reverse(), ends) if post else rooted(dag.nx, dag.feeds), ROOT)

    def chain(name):
        return [] if name == ROOT else [name, *chain(nearest[name])]

    return {name: chain(name) for name in dag.nx}


def upstream(dag, name):
    return nx.ancestors(dag.nx, name) | {name}


def downstream(dag, name):
    return nx.descendants(dag.nx, name) | {name}


def in_order(dag, chosen):
    return [name for name in dag.nx if name in chosen]


def name_of(node):
    return None if node is None else node.name


def by_name(mapping):
    return {node.name: name_of(other) for node, other in mapping.items()}


def test_dominators_and_post_dominators_match_networkx(dag):
    for found, post in [(dag.graph.dominators(), False), (dag.graph.post_dominators(), True)]:
        assert by_name(found) == {name: [*chain, None][1] for name, chain in dominator_chains(dag, post).items()}


def test_split_points_are_the_operators_no_path_avoids(dag):
    ends = {dag.origin[name][0] for name in dag.outputs}
    twin = rooted(dag.nx, dag.feeds)
    expected = [op for op in dag.operators if not ends & nx.descendants(nx.restricted_view(twin, [op], []), ROOT)]
    assert names(dag.graph.split_points()) == expected


def test_the_block_between_two_split_points_is_a_convex_region(diamond):
    first, second, third = diamond.split_points()
    block = diamond.region(first, second)
    assert (names(block), third.name) == (["stem", "left", "right", "join"], "head")
    assert diamond.is_convex(block) and not diamond.is_convex(nodes(diamond, "stem left join"))


def test_an_operator_over_constants_starts_no_path():
    graph = build("act = Relu(x); fold = Neg(c); plus: y = Add(act, fold)", constants={"c": X})
    assert by_name(graph.dominators()) == {"x": None, "act": "x", "fold": None, "plus": "act"}
    assert by_name(graph.post_dominators()) == {"x": "act", "act": "plus", "fold": None, "plus": None}
    assert names(graph.split_points()) == ["act", "plus"]


def test_a_dead_operator_ends_no_path():
    graph = build("act = Relu(x); dead = Exp(x); head: y = Neg(act)")
    assert by_name(graph.post_dominators()) == {"x": "act", "act": "head", "dead": None, "head": None}
    assert by_name(graph.dominators()) == {"x": None, "act": "x", "dead": None, "head": "act"}
    assert names(graph.split_points()) == ["act", "head"]


def test_an_output_in_mid_graph_ends_a_path():
    graph = build("act = Relu(x); head: y = Neg(act)", outputs="y act_out")
    assert graph.post_dominators()[graph.node("act")] is None
    assert names(graph.split_points()) == ["act"]


def test_between_holds_every_node_on_a_path(dag):
    for src, dst in product(dag.graph.nodes(), repeat=2):
        assert names(dag.graph.between(src, dst)) == in_order(dag, downstream(dag, src.name) & upstream(dag, dst.name))


def test_a_region_needs_a_single_entry_and_a_single_exit(dag):
    before, after = dominator_chains(dag), dominator_chains(dag, post=True)
    for entry, end in permutations(dag.nx, 2):
        if entry in before[end] and end in after[entry]:
            block = dag.graph.region(*nodes(dag.graph, [entry, end]))
            assert names(block) == in_order(dag, downstream(dag, entry) & upstream(dag, end))
        else:
            with refused():
                dag.graph.region(*nodes(dag.graph, [entry, end]))


@pytest.mark.parametrize("ends", ["left join", "stem left", "join stem"])
def test_a_refused_region_names_an_end(diamond, ends):
    with refused(diamond, naming=ends.replace(" ", "|")):
        diamond.region(*nodes(diamond, ends))


def test_cones_and_convexity_match_brute_force(dag):
    rng = random.Random(0)
    for _ in range(40):
        chosen = rng.sample(list(dag.nx), rng.randint(1, 4))
        above = set().union(*(upstream(dag, name) for name in chosen))
        below = set().union(*(downstream(dag, name) for name in chosen))
        views = nodes(dag.graph, chosen)
        assert names(dag.graph.producer_cone(views)) == in_order(dag, above)
        assert names(dag.graph.consumer_cone(views)) == in_order(dag, below)
        assert dag.graph.is_convex(views) == (above & below == set(chosen))


def test_common_ancestors_and_merge_points_match_brute_force(dag):
    after = dominator_chains(dag, post=True)
    for a, b in product(dag.graph.nodes(), repeat=2):
        common = upstream(dag, a.name) & upstream(dag, b.name)
        lowest = {name for name in common if not nx.descendants(dag.nx, name) & common}
        assert names(dag.graph.lowest_common_ancestors(a, b)) == in_order(dag, lowest)
        assert name_of(dag.graph.merge_point(a, b)) == next((n for n in after[a.name] if n in after[b.name]), None)


def test_two_nodes_can_have_several_lowest_common_ancestors():
    graph = build("p = Neg(x); q = Exp(x); plus: y = Add(p, q); times: z = Mul(q, p)", outputs="y z")
    assert names(graph.lowest_common_ancestors(*nodes(graph, "plus times"))) == ["p", "q"]
    assert graph.merge_point(*nodes(graph, "p q")) is None


def test_components_match_networkx(dag):
    expected = sorted(in_order(dag, component) for component in nx.weakly_connected_components(dag.nx))
    assert sorted(names(component) for component in dag.graph.weakly_connected_components()) == expected


def test_a_shared_constant_joins_no_components():
    graph = build("p: y = Add(x, c); q: z = Mul(u, c)", {name: [2, 4] for name in ["x", "u", "spare"]}, "y z", {"c": X})
    assert sorted(map(names, graph.weakly_connected_components())) == [["spare"], ["u", "q"], ["x", "p"]]


def test_only_an_edge_against_the_flow_would_make_a_cycle(dag):
    assert dag.graph.find_cycle() is None
    for src, dst in product(dag.graph.nodes(), nodes(dag.graph, dag.operators)):
        assert dag.graph.would_create_cycle(src, dst) == nx.has_path(dag.nx, dst.name, src.name)


@pytest.mark.parametrize("query", ["between", "region", "lowest_common_ancestors", "merge_point", "would_create_cycle"])
def test_a_foreign_node_in_a_pair_is_refused(diamond, foreign, query):
    with refused(diamond, foreign, naming="join"):
        getattr(diamond, query)(diamond.node("stem"), foreign.node("join"))


@pytest.mark.parametrize("query", ["producer_cone", "consumer_cone", "is_convex"])
def test_a_foreign_node_in_a_set_is_refused(diamond, foreign, query):
    with refused(diamond, foreign, naming="join"):
        getattr(diamond, query)([diamond.node("stem"), foreign.node("join")])
