"""Cuts and stages beyond the reach of enumeration: against networkx's flows, and on long and wide graphs."""

import random

import networkx as nx
import pytest
from doc_models import transformer
from models import build, compiled, ints, names, operators, rand, refused
from onnx import helper


def random_graph(rng, count, window):
    """Operators that join a few of the last `window` values, and keep a random part of that."""
    nodes, widths = [], {"x": 30, "u": 20}
    for i in range(count):
        reads = rng.choices(list(widths)[-window:], k=rng.randint(1, 3)) + ["u"] * (rng.random() < 0.2)
        widths[f"v{i}"] = rng.randint(5, 40)
        nodes.append(helper.make_node("Concat", reads, [f"c{i}"], f"join{i}", axis=0))
        nodes.append(helper.make_node("Gather", [f"c{i}", f"keep{widths[f'v{i}']}"], [f"v{i}"], f"pick{i}"))
    constants = {f"keep{width}": ints(*[0] * width) for width in range(5, 41)}
    return build(nodes, {"x": [30], "u": [20]}, f"v{count - 1}", constants)


def network_of(graph):
    network = nx.DiGraph()
    for node in graph.nodes():
        (value,) = node.outputs
        network.add_edge(node.name, (node.name,), capacity=4 * value.dims[0])
        for reader in names(value.consumers()):
            network.add_edges_from([((node.name,), reader), (reader, node.name)])
    return network


def cheapest(network, pairs):
    costs = []
    for early, late in pairs:
        if early == late:
            continue
        try:
            costs.append(nx.maximum_flow_value(network, early, late, flow_func=nx.flow.boykov_kolmogorov))
        except nx.NetworkXUnbounded:
            continue
    return min(costs)


@pytest.mark.parametrize("window", [2, 4, 12])
@pytest.mark.parametrize("seed", range(2))
def test_the_cut_is_as_cheap_as_the_least_maximum_flow(seed, window):
    graph = random_graph(random.Random(seed), 50, window)
    network, listed = network_of(graph), operators(graph)
    firsts = [op.name for op in listed if all(value.producer() not in listed for value in op.inputs)]
    lasts = [op.name for op in listed if not op.out_degree()]
    assert graph.min_value_cut().bytes == cheapest(network, [(a, b) for a in firsts for b in lasts])
    for early, late in [(listed[20], listed[-1]), (listed[35], listed[70])]:
        assert graph.min_value_cut([early], [late]).bytes == cheapest(network, [(early.name, late.name)])
        assert graph.min_value_cut([early]).bytes == cheapest(network, [(early.name, b) for b in lasts])
        assert graph.min_value_cut(after=[late]).bytes == cheapest(network, [(a, late.name) for a in firsts])


def test_the_one_narrow_place_of_a_long_chain_is_found():
    steps = [("Neg", {})] * 15_000 + [("Cast", {"to": 10}), ("Cast", {"to": 1})] + [("Neg", {})] * 15_000
    chain = [helper.make_node(op, [f"v{i}"], [f"v{i + 1}"], **fields) for i, (op, fields) in enumerate(steps)]
    cut = build(chain, {"v0": [8]}, {f"v{len(steps)}": [8]}).min_value_cut()
    assert (names(cut.values), cut.bytes) == (["v15001"], 16)


def test_a_dim_too_small_for_a_window_still_gives_a_size():
    graph = build("conv = Conv(x, w); act: y = Relu(conv)", {"x": [1, 2, "h", "w"]}, constants={"w": rand(3, 2, 5, 5)})
    assert graph.min_value_cut().bytes == 3 * 4
    assert graph.min_value_cut(dims={"h": 6, "w": 7}).bytes == 3 * 2 * 3 * 4


@pytest.mark.parametrize("size", [-1, 2**62])
def test_an_impossible_size_is_refused(mlp, size):
    with refused(mlp):
        mlp.min_value_cut(dims={"batch": size})


def test_the_stages_of_a_transformer_meet_between_layers():
    graph = compiled(transformer())
    stage_of = graph.partition(4, balance="flops", dims={"seq": 64})
    for layer in range(4):
        assert set(map(stage_of, graph.find_nodes_by_name(f"layer{layer}/(q|k|v|mix)"))) == {f"stage{layer}"}


def test_an_operator_over_constants_goes_with_its_reader():
    source = "turn = Transpose(w1); fc0 = MatMul(x, w0); fc1: y = MatMul(fc0, turn)"
    graph = build(source, constants={"w0": rand(4, 4), "w1": rand(4, 4, seed=1)})
    assert list(map(graph.partition(2), operators(graph))) == ["stage1", "stage0", "stage1"]
    assert len(set(map(graph.partition(3), operators(graph)))) == 3


def test_the_readers_of_a_weight_stay_together_at_some_cost_in_balance():
    source = ";".join(f"fc{i} = MatMul({f'fc{i - 1}' if i else 'x'}, {w})" for i, w in enumerate("abccde"))
    graph = build(source, outputs="fc5_out", constants={w: rand(4, 4, seed=ord(w)) for w in "abcde"})
    stage_of = graph.partition(2, balance="flops")
    assert stage_of(graph.node("fc2")) == stage_of(graph.node("fc3"))
