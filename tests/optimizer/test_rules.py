"""Users' rewrite rules, beyond the ordinary cases."""

import gc
import weakref

import numpy as np
import pytest
from models import Boom, X, branch_model, build, compiled, computes, op_types, raiser, refused, relu, unchanged

from tenonrt import ops
from tenonrt.graph import OpCode, Pattern, transforms

NEG = Pattern([OpCode.Neg])


def test_a_rule_that_never_stops_ends_at_the_limit_and_the_report_says_so():
    graph = build("flip: y = Neg(x)")
    report = graph.optimize([transforms.rewrite("again", NEG, lambda _, x: -x)], max_num_iterations=4)
    (row,) = report.transforms
    assert (report.converged, report.iterations, row.still_firing, row.rewrites) == (False, 4, True, 4)
    assert graph.node("flip").op_code == OpCode.Neg
    computes(graph, [X], -X)


@pytest.mark.parametrize("options, words", [
    ({"replacement": raiser(Boom("no luck"))}, "no luck"),
    ({"replacement": lambda _, x: x, "condition": raiser(Boom("no luck"))}, "no luck"),
    ({"replacement": lambda _, x: x, "pattern": Pattern([raiser(Boom("no luck"))])}, "no luck"),
    ({"replacement": lambda _, x: (x, x)}, "2 results"),
    ({"replacement": lambda _, x: x[0]}, "float32[4]"),
    ({"replacement": lambda _, x: x.numpy()}, "InvalidArgumentError"),
    ({"replacement": lambda match, x: x if match[0].name == "a" else 1 / 0}, "ZeroDivisionError"),
])  # fmt: skip
def test_a_rule_that_fails_is_undone_and_reported(options, words):
    graph = build("a = Neg(x); b: y = Neg(a)")
    with unchanged(graph):
        (row,) = graph.optimize([transforms.rewrite("faulty", **{"pattern": NEG, **options})]).transforms
    assert words in row.error and row.rewrites == 0


def test_an_interrupt_in_a_rule_ends_the_optimizer(diamond):
    with refused(diamond, error=KeyboardInterrupt):
        diamond.optimize([transforms.rewrite("stop", NEG, raiser(KeyboardInterrupt()))])


def test_a_rule_works_inside_branches():
    graph = compiled(branch_model())
    rule = transforms.rewrite("scale", Pattern([lambda node: node.op_type == "Neg"]), lambda _, x: x * 3)
    graph.optimize([rule])
    assert op_types(graph.node("choose").attributes["then_branch"]) == ["Mul"]
    computes(graph, [X, np.array(True)], 3 * relu(X))


def test_a_pattern_with_two_ends_has_two_outputs():
    pattern = Pattern([OpCode.Relu, OpCode.Neg])
    pattern.add_edge(0, pattern.add_node(OpCode.Exp))
    graph = build("act = Relu(x); flip: y = Neg(act); grow: z = Exp(act)", outputs="y z")
    graph.optimize([transforms.rewrite("both", pattern, lambda _, x: (ops.sin(x), ops.cos(x)))])
    computes(graph, [X], np.sin(X), np.cos(X))


def test_explain_tells_why_a_rule_passed_a_node_over(diamond):
    rule = transforms.rewrite("pair", Pattern([OpCode.Relu, OpCode.Neg]), lambda _, x: x)
    assert "also read by 'right'" in diamond.explain("left", [rule])
    assert "Exp" in diamond.explain("right", [rule])


def test_a_malformed_rule_is_refused_when_it_is_made():
    with refused(naming="rewrite"):
        transforms.rewrite("empty", Pattern(), lambda _: None)
    with pytest.raises(TypeError):
        transforms.rewrite("inert", NEG, 3)


def test_a_rule_that_its_own_function_refers_to_is_collected():
    def make():
        def replacement(_, x):
            return rule and x

        rule = transforms.rewrite("loop", NEG, replacement)
        return weakref.ref(replacement)

    watched = make()
    gc.collect()
    assert watched() is None
