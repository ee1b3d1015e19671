"""Finding out what the optimizer did, and why it did not do more."""

import onnx
import pytest
from models import X, build, compiled, computes, model, op_types, refused, unchanged
from program import tenonrt

from tenonrt.graph import OpCode, Transform

CHAIN = "a = Identity(x); b = Identity(a); c = Identity(b); head: y = Neg(c)"


@pytest.mark.parametrize("limit", range(4))
def test_a_limit_on_rewrites_stops_there_and_names_the_last(limit):
    graph = build(CHAIN)
    report = graph.optimize(max_rewrites=limit)
    assert (report.rewrites, report.converged, len(op_types(graph))) == (limit, False, 4 - limit)
    assert report.last_rewrite == [None, "no_op at 'a'", "no_op at 'b'", "no_op at 'c'"][limit]
    computes(graph, [X], -X)


def test_a_limit_that_is_not_reached_changes_nothing():
    report = build(CHAIN).optimize(max_rewrites=100)
    assert report.converged and [row.rewrites for row in report.transforms if row.rewrites] == [3]


def test_a_function_that_changes_the_graph_is_one_rewrite():
    graph = build(CHAIN)
    drop = Transform("drop", lambda g: g.bypass_node(g.find_nodes(OpCode.Identity)[0]))
    assert graph.optimize([drop], max_rewrites=2).last_rewrite == "drop"
    assert op_types(graph) == ["Identity", "Neg"]


def test_a_function_that_leaves_a_transaction_open_fails():
    graph, opened = build(CHAIN), []

    def careless(g):
        opened.append(g.transaction())
        opened[0].__enter__()
        g.rename_input("x", "source")

    with unchanged(graph):
        assert "open" in graph.optimize([Transform("careless", careless)]).transforms[0].error
    with refused(code="FAILED_PRECONDITION"):
        opened[0].__exit__(None, None, None)


def test_explain_says_why_a_fusion_did_not_match():
    graph = build("gate = Sigmoid(x); times: y = Mul(x, gate); other: z = Neg(gate)", outputs="y z")
    with unchanged(graph):
        lines = graph.explain(graph.node("gate")).splitlines()
    assert [line for line in lines if line.startswith("fusion_driver/swish") and "'other'" in line]
    assert "fusion_driver/swish: applied" in build("gate = Sigmoid(x); times: y = Mul(x, gate)").explain("gate")


def test_explain_says_what_removed_a_node(foreign):
    graph = build("dead = Exp(x); act: y = Relu(x)")
    assert graph.explain("dead") == "dead_code_elimination: removed the node"
    for node in ("ghost", foreign.node("left")):
        with refused(graph, naming="ghost|left"):
            graph.explain(node)


@pytest.mark.parametrize("options, saved", [([], ["Sigmoid", "Mul"]), (["--opset", 24], ["Swish"])])
def test_the_program_optimizes_a_file_and_tells_what_it_did(tmp_path, options, saved):
    path = tmp_path / "model.onnx"
    onnx.save(model("same = Identity(x); gate = Sigmoid(same); times: y = Mul(same, gate)"), path)
    rows = [line.split() for line in tenonrt("optimize", path, "-o", path, *options).stdout.splitlines()]
    assert ["all", "3", "1", str(len(saved))] in rows and ["fusion_driver", "1", "1"] in rows
    assert op_types(compiled(path)) == saved


def test_the_program_needs_an_output_and_leaves_none_after_a_failure(tmp_path):
    (tmp_path / "bad.onnx").write_text("<html>")
    assert "-o" in tenonrt("optimize", tmp_path / "bad.onnx", status=2).stderr
    tenonrt("optimize", tmp_path / "bad.onnx", "-o", tmp_path / "out.onnx", status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["bad.onnx"]
