"""Plans that break into segments: branches, and shapes that depend on data."""

import numpy as np
import onnx
import pytest
from models import X, build, close, compiled, computes, info, ints, model, parse, rand, refused
from onnx import helper

import tenonrt as crt

each_state = pytest.mark.parametrize("finalize", [False, True])


def branch(source, dims=None):
    nodes = parse(source) if isinstance(source, str) else source
    return helper.make_graph(nodes, "branch", [], [info(nodes[-1].output[0], dims)])


def choice(condition, output, yes, no):
    return helper.make_node("If", [condition], [output], output, then_branch=branch(yes), else_branch=branch(no))


def ready(graph, finalize):
    if finalize:
        graph.finalize()
    return graph


@each_state
def test_a_shape_that_is_fed_is_part_of_the_binding(finalize):
    graph = ready(build("fold: y = Reshape(x, target)", {"x": [2, 4], "target": ("int64", [2])}, {"y": None}), finalize)
    for target in ([4, 2], [1, 8], [4, 2]):
        computes(graph, [X, ints(*target)], X.reshape(target))
    with refused(naming="Reshape fold"):
        graph.run([X, ints(3, 3)])


@each_state
def test_a_shape_that_is_computed_from_data_breaks_the_plan(finalize):
    source = """early = Exp(x); hits = Greater(x, zero); at = NonZero(hits); rows = Transpose(at)
                picked = GatherND(early, rows); dims = Shape(picked); fill = ConstantOfShape(dims)
                h: y = Sub(fill, picked)"""
    graph = ready(build(source, outputs={"y": None}, constants={"zero": np.float32(0)}), finalize)
    for x in (X, -X, -np.abs(X)):
        computes(graph, [x], -np.exp(x)[x > 0])


@each_state
def test_branches_may_differ_in_shape_and_nest(finalize):
    inner = choice("q", "inner_y", "a = MatMul(x, w)", "b = ReduceSum(x, keepdims=0)")
    nodes = [choice("p", "picked", [inner], "c = Identity(x)"), *parse("head: y = Neg(picked)")]
    inputs = {"x": ["n", 4], "p": ("bool", []), "q": ("bool", [1])}
    graph = ready(compiled(model(nodes, inputs, {"y": None}, {"w": rand(4, 30)})), finalize)
    for x in (X, rand(5, 4)):
        for p, q, expected in [(True, True, x @ rand(4, 30)), (True, False, x.sum()), (False, True, x)]:
            computes(graph, [x, np.array(p), np.array([q])], -expected)


@each_state
def test_a_branch_that_is_wrong_for_these_shapes_fails_only_if_taken(finalize):
    nodes = [choice("flag", "y", "squash = Squeeze(x, axes)", "keep = Neg(x)")]
    graph = ready(compiled(model(nodes, {"x": [2, 4], "flag": ("bool", [])}, {"y": None}, {"axes": ints(0)})), finalize)
    computes(graph, [X, np.array(False)], -X)
    with refused(naming="If Squeeze squash"):
        graph.run([X, np.array(True)])


def test_a_failure_names_the_operator_and_its_shapes():
    graph = build("fc: y = MatMul(a, b)", {"a": ["m", "k"], "b": ["j", "n"]})
    with pytest.raises(crt.InvalidArgumentError, match=r"MatMul 'fc' on float32\[2, 4\], float32\[3, 5\]"):
        graph.run([X, rand(3, 5)])


@each_state
def test_results_share_memory_with_nothing(finalize):
    source = "view: y = Flatten(x); act: z = Relu(x); again: w = Flatten(z)"
    graph = build(source, outputs="y z w x c", constants={"c": X})
    graph.add_output(graph.value("z"), "twice")
    x = X.copy()
    for result in ready(graph, finalize).run([x]):
        assert result.numpy().any()
        result.numpy()[...] = 0
    computes(graph, [x], X, np.maximum(X, 0), np.maximum(X, 0), X, X, np.maximum(X, 0))


def test_a_finalized_graph_does_not_need_its_file(tmp_path):
    nodes = [choice("flag", "y", "a = MatMul(x, w)", "b = Gather(w, rows)")]
    w = rand(4, 2000)
    onnx.save(
        model(nodes, {"x": [2, 4], "flag": ("bool", [])}, {"y": None}, {"w": w, "rows": ints(3, 0)}),
        tmp_path / "m.onnx",
    )
    graph, unfinalized = crt.onnx.load(tmp_path / "m.onnx"), compiled(tmp_path / "m.onnx")
    (tmp_path / "m.onnx").write_bytes(b"")
    close(graph.run([X, np.array(True)])[0], X @ w)
    close(graph.run([X, np.array(False)])[0], w[[3, 0]])
    for call in (lambda: unfinalized.run([X, np.array(True)]), unfinalized.finalize, unfinalized.optimize):
        with refused(code="FAILED_PRECONDITION", naming="changed"):
            call()
