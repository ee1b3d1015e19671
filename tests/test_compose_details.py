"""What clones, merges, splits and extracts carry along: types, ranges, defaults, subgraphs and their own history."""

import gc

import numpy as np
import pytest
from doc_models import transformer
from models import (
    PRECONDITION,
    X,
    branch_model,
    build,
    compiled,
    computes,
    diamond_of,
    ints,
    mlp_of,
    model,
    names,
    operators,
    out,
    rand,
    refused,
    relu,
)

import tenonrt as crt
from tenonrt.graph import OpCode, extract, merge, split

ROWS = {"x": ["n", 4]}


def by_name(node):
    return node.name.replace("/", " ")


def io(graph):
    return graph.input_names, graph.output_names


def types(graph):
    values = [value for node in graph.nodes() for value in node.outputs]
    return {value.name: (value.dtype, value.dims, value.dim_names) for value in values}


def ranged(source, least, most, outputs="y"):
    spec = crt.TensorSpec("x", "float32", ["n", 4], ranges={"n": (least, most)})
    return compiled(model(source, ROWS, outputs), input_specs=[spec])


def crossed():
    """Its parts, one per operator, meet the inputs and the outputs in another order than the graph lists them."""
    inputs = {name: ["n", 4] for name in "wvu"}
    return build("a: p = Neg(u); b: q = Add(p, v); c: r = Mul(q, w)", inputs, "r p q")


def test_a_clone_is_equal_and_independent(mlp):
    mlp.add_constant(rand(20), "unread")
    mlp.metadata["author"] = "someone"
    copy = mlp.clone()
    assert (types(copy), io(copy), dict(copy.metadata)) == (types(mlp), io(mlp), {"author": "someone"})
    assert names(copy.nodes()) == names(mlp.nodes()) and names(copy.constants()) == names(mlp.constants())
    mlp.bypass_node(mlp.node("act"))
    mlp.finalize()
    computes(copy, [X], mlp_of(X))
    with refused(mlp, code=PRECONDITION):
        mlp.clone()


def test_the_clone_of_a_subgraph_is_an_ordinary_graph():
    branch = compiled(branch_model()).node("choose").attributes["then_branch"].clone()
    branch.rename_output("then_branch_y", "y")
    computes(branch, [X] * len(branch.input_names), -X)


def test_values_that_only_a_subgraph_reads_cross_cuts_and_joins():
    parts, connections = split(compiled(branch_model()), by_name)
    assert sorted(parts["choose"].input_names) == ["act_out", "flag", "x"]
    merged, _ = merge(parts, connections)
    computes(merged, [X, np.array(True)], -relu(X))
    computes(merged, [X, np.array(False)], np.exp(X))


def test_a_round_trip_restores_every_name_and_type():
    source = compiled(transformer())
    merged, _ = merge(*split(source.clone(), by_name))
    assert types(merged) == types(source) and sorted(names(merged.constants())) == sorted(names(source.constants()))


def test_an_expression_crosses_as_the_name_of_a_dim():
    graph = build("both = Concat(x, u, axis=0); act: y = Relu(both)", {"x": ["past", 4], "u": ["seq", 4]})
    parts, _ = split(graph, by_name)
    assert parts["act"].input_specs()[0].dim_names == ["past + seq", ""]


def test_an_output_keeps_a_rank_that_the_cut_hides():
    source = "size = Shape(x); count = Size(size); some = Unsqueeze(count, zero); cut = Slice(size, zero, some);"
    graph = build(source + "flat = Reshape(x, cut); act: y = Relu(flat)", ROWS, {"y": None}, {"zero": ints(0)})
    block = extract(graph, [graph.value("x"), out(graph, "some")], [out(graph, "flat")])
    assert out(block, "cut").dims == [-1] and len(block.output_specs()[0].dims) == 2


def test_a_tied_weight_is_one_weight_again_only_among_the_parts_of_one_split():
    graph = build("embed = MatMul(x, tied); head: y = MatMul(embed, tied)", constants={"tied": rand(4, 4)})
    twins, _ = merge({"a": graph.clone(), "b": graph.clone()})
    assert names(twins.constants()) == ["a/tied", "b/tied"]
    assert names(merge(*split(graph, by_name, share_weights=True))[0].constants()) == ["tied"]


def test_parts_remember_the_order_through_merges_in_steps():
    parts, _ = split(crossed(), by_name)
    late, _ = merge({"c": parts["c"], "b": parts["b"]}, [("b.q", "c.q")])
    whole, _ = merge({"late": late, "a": parts["a"]}, [("a.p", "late.p")])
    assert io(whole) == (["w", "v", "u"], ["r", "p", "q"])
    assert {spec.dim_names[0] for spec in whole.input_specs()} == {"n"}


def test_parts_remember_the_order_through_further_splits_and_renames():
    parts, connections = split(crossed(), lambda node: "early" if node.name == "a" else "late")
    parts["late"], _ = merge(*split(parts["late"], by_name))
    parts["late"].rename_input("w", "weight")
    parts["late"].rename_output("r", "result")
    assert io(merge(parts, connections)[0]) == (["weight", "v", "u"], ["result", "p", "q"])


def test_copies_of_one_part_or_of_a_rejoined_graph_are_unrelated():
    part = split(crossed(), by_name)[0]["a"]
    for graph in (part, merge(*split(crossed(), by_name))[0]):
        twins, _ = merge({"one": graph.clone(), "two": graph})
        assert {spec.dim_names[0] for spec in twins.input_specs()} == {"one/n", "two/n"}


def test_a_crossing_value_gives_way_to_an_output_of_its_name(diamond):
    diamond.rename_output("y", "other")
    diamond.add_output(out(diamond, "left"), "stem_out")
    merged, _ = merge(*split(diamond, by_name))
    assert merged.output_names == ["other", "stem_out"]
    computes(merged, [X], diamond_of(X), -relu(X))


def test_a_connection_makes_one_dim_of_two_names():
    second = build("plus: y = Add(x, u)", {"x": ["m", 4], "u": ["m", 4]})
    merged, _ = merge({"a": build("act: y = Relu(x)", ROWS), "b": second}, [("a.y", "b.x")])
    assert [spec.dim_names[0] for spec in merged.input_specs()] == ["n", "n"]


@pytest.mark.parametrize("prepare", [lambda g: g, lambda g: g.clone(), lambda g: (g.optimize(), g.finalize(), g)[2]])
def test_a_fixed_size_holds_a_dim_on_either_side_of_a_connection(prepare):
    doubled = build("twice: y = Concat(x, x, axis=0)", ROWS)
    fixed = build("flip: y = Neg(x)", {"x": [2, 4]})
    dynamic = build("plus: y = Add(x, u)", {"x": ["m", 4], "u": ["m", 4]})
    forward = prepare(merge({"a": doubled, "b": fixed.clone()}, [("a.y", "b.x")])[0])
    backward = prepare(merge({"a": fixed, "b": dynamic}, [("a.y", "b.x")])[0])
    computes(forward, [X[:1]], -X[[0, 0]])
    computes(backward, [X, 3 * X], 2 * X)
    with refused(forward, naming="twice"):
        forward.run([X])
    with refused(backward, naming="u"):
        backward.run([X, X[:1]])


@pytest.mark.parametrize("second", ["act: y = Relu(x)", "plus: y = Add(x, c)"])
def test_fusing_across_a_connection_keeps_its_check(second):
    first = build("product: y = MatMul(x, w)", ROWS, constants={"w": rand(4, 4)})
    merged, _ = merge({"a": first, "b": build(second, constants={"c": X[0]})}, [("a.y", "b.x")])
    merged.optimize()
    merged.finalize()
    assert merged.run([X])[0].numpy().shape == (2, 4)
    with refused(merged, naming="product"):
        merged.run([X[:1]])


def test_ranges_follow_their_dims_and_meet_at_a_connection():
    parts, _ = split(ranged("act = Relu(x); flip: y = Neg(act)", 2, 8), by_name)
    merged, _ = merge({"a": ranged("act: y = Abs(x)", 1, 5), "b": parts["flip"].clone()}, [("a.y", "b.act_out")])
    rows = merged.shape_domains()[0].dims[0]
    assert (rows.min, rows.max) == (2, 5)
    apart = ranged("act: y = Abs(x)", 9, 12)
    with refused(apart, parts["flip"], naming="n"):
        merge({"a": apart, "b": parts["flip"]}, [("a.y", "b.act_out")])


def test_defaults_samples_and_metadata_come_along():
    proto = model("act = Relu(x); plus: y = Add(act, c)", {**ROWS, "c": [4]}, constants={"c": X[0]})
    graph = compiled(proto, overridable=["c"], sample_inputs={"x": X})
    graph.metadata["author"] = "someone"
    merged, _ = merge(*split(graph, by_name))
    merged.finalize()
    np.testing.assert_allclose(merged(x=X)["y"].numpy(), relu(X) + X[0])
    assert merged.bench().iterations and merged.metadata == {"author": "someone"}


def test_extract_reads_a_given_output_of_an_operator_that_it_also_needs():
    graph = build("cut: lo, hi = Split(x, axis=1, num_outputs=2); minus: y = Sub(lo, hi)")
    block = extract(graph, [graph.value("x"), graph.value("hi")], graph.outputs())
    computes(block, [X, np.ones((2, 2), np.float32)], X[:, :2] - 1)


def test_extract_keeps_each_name_of_a_value_that_is_returned_twice(diamond):
    diamond.add_output(diamond.value("y"), "again")
    tap = out(diamond, "left")
    assert extract(diamond, diamond.inputs(), [*diamond.outputs(), tap, tap]).output_names == ["y", "again", "left_out"]


def test_a_graph_that_was_merged_into_can_be_edited_and_its_old_views_are_stale(mlp):
    node, weight = mlp.node("act"), mlp.value("w1")
    for step in range(3):
        mlp.merge(build("flip: y = Neg(x)", {"x": ["rows", 3]}), [("y", "x")], names=(f"m{step}", "next"))
    gc.collect()
    for view in (node, weight):
        with refused(mlp):
            view.check()
    mlp.add_output(mlp.add_node(OpCode.Neg, mlp.outputs()).output(0), "z")
    computes(mlp, [X], -mlp_of(X), mlp_of(X))


def test_a_long_chain_comes_apart_at_every_operator_and_together_again():
    graph = build("act: y = Neg(x)")
    value = graph.value("y")
    for _ in range(5000):
        value = graph.add_node(OpCode.Neg, [value]).output(0)
    graph.add_output(value, "z")
    merged, _ = merge(*split(graph, by_name))
    assert len(operators(merged)) == 5001
    computes(merged, [X], -X, -X)
