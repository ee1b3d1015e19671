"""From a file's graph to ours: order, names, types, subgraphs and the options of `compile`."""

import numpy as np
import onnx.parser
import pytest
from models import X, build, compiled, computes, info, model, parse, rand, refused
from onnx import TensorProto, helper

import tenonrt as crt

TRUE, FALSE = np.array(True), np.array(False)


def parsed(text):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21, "acme": 1]> main {text}')


def nested_branches(depth):
    """The bytes of a model, since protobuf's own parsers stop short of such depths."""

    def field(number, content):
        size, length = len(content), b""
        while size > 127:
            size, length = size >> 7, length + bytes([size & 127 | 128])
        return bytes([number << 3 | 2]) + length + bytes([size]) + content

    leaf = helper.make_graph(parse("flip: y = Neg(x)"), "leaf", [], [info("y", None)]).SerializeToString()
    graph = leaf
    for _ in range(depth):
        branches = field(5, field(1, b"then_branch") + field(6, graph))
        branches += field(5, field(1, b"else_branch") + field(6, leaf))
        node = helper.make_node("If", ["flag"], ["y"]).SerializeToString() + branches
        graph = field(1, node) + field(12, info("y", None).SerializeToString())
    inputs = b"".join(field(11, i.SerializeToString()) for i in (info("x", [2, 4]), info("flag", ("bool", []))))
    return field(7, graph + inputs) + field(8, helper.make_opsetid("", 21).SerializeToString())


def test_a_long_chain_in_reverse_is_sorted():
    count = 100_000
    nodes = [helper.make_node("Neg", [f"v{i}"], [f"v{i + 1}"]) for i in reversed(range(count))]
    graph = build(nodes, {"v0": ["n", 4]}, {f"v{count}": None})
    assert graph.output_specs()[0].dim_names == ["n", ""]


def test_a_name_from_the_file_wins_over_one_that_is_made_up():
    nodes = parse("a = Odd(x); b = First(a); c = Second(b); d: y = Third(c)")
    for node, name in zip(nodes, ["", "Odd", "Odd", "Odd_1"]):
        node.name = name
    for pattern in ("First.*'Odd'", "Third.*'Odd_1'"):
        with pytest.raises(crt.UnsupportedError, match=pattern):
            build(nodes, outputs={"y": None}).finalize()


def test_an_input_an_initializer_and_a_constant_can_be_outputs():
    graph = build("two: y = Constant(value_float=2.0); same = Identity(y)", outputs="x c y", constants={"c": -X})
    computes(graph, [X], X, -X, np.float32(2))


def test_an_output_that_is_listed_twice_is_returned_twice():
    computes(build("flip: y = Neg(x)", outputs="y y"), [X], -X, -X)


def test_optional_ports_may_be_left_out_at_the_end():
    nodes = [helper.make_node("Clip", ["x", "", ""], ["h"]), helper.make_node("Dropout", ["h"], ["y", ""])]
    computes(build(nodes), [X], X)


@pytest.mark.parametrize("clash", ["input", "initializer"])
def test_a_node_may_not_write_what_is_given(clash):
    given = {"inputs": {"x": [2, 4], "c": [2, 4]}} if clash == "input" else {"constants": {"c": X}}
    with refused(naming="'c' twice"):
        build("flip: c = Neg(x)", outputs={"c": None}, **given)


def test_every_kind_of_type_is_read():
    element = helper.make_tensor_type_proto(TensorProto.FLOAT, [2])
    sequence = helper.make_sequence_type_proto(element)
    types = {
        "seq(tensor(float))": sequence,
        "optional(seq(tensor(float)))": helper.make_optional_type_proto(sequence),
        "map(int64,float)": helper.make_map_type_proto(TensorProto.INT64, element),
    }
    proto = model("act: y = Relu(x)")
    proto.graph.input.extend(helper.make_value_info(name, kind) for name, kind in types.items())
    for specs in (crt.io.OnnxModel.open(proto).inputs(), compiled(proto).input_specs()):
        assert [spec.type.replace(" ", "") for spec in specs[1:]] == list(types)


@pytest.mark.parametrize("placeholder", [-1, "?", "None", None])
def test_a_placeholder_ties_no_two_dims_together(placeholder):
    graph = build("flip: y = Neg(x)", {"x": [placeholder] * 2}, {"y": None})
    computes(graph, [X], -X)


def test_a_declaration_stands_in_behind_an_unknown_operator_until_the_inputs_change():
    proto = model("odd: y = acme.Frobnicate(x)", outputs={"y": [2, 4]})
    assert compiled(proto).output_specs()[0].dims == [2, 4]
    assert compiled(proto, input_specs=[crt.TensorSpec("x", "float32", [2, 4])]).output_specs()[0].dims == [2, 4]
    (spec,) = compiled(proto, input_specs=[crt.TensorSpec("x", "float32", [5, 4])]).output_specs()
    assert (spec.dtype, spec.dims) == (crt.float32, [-1, -1])


@pytest.mark.parametrize(
    "options, naming",
    [
        ({"input_specs": [crt.TensorSpec("x", "int64", [2, 4])]}, "'x' int64"),
        ({"input_specs": [crt.TensorSpec("c", "float32", [2, 4])]}, "'c' overridable"),
        ({"overridable": ["x"]}, "'x' initializer"),
        ({"sample_inputs": {"ghost": X}}, "ghost"),
        ({"sample_inputs": {"x": rand(2, 5)}}, "'x' 5"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(options, naming):
    with refused(naming=naming):
        compiled(model("plus: y = Add(x, c)", {"x": ["n", 4], "c": [4]}, constants={"c": X[0]}), **options)


def test_a_dynamic_axis_must_exist():
    with refused(naming="'x' 2"):
        crt.onnx.load(model("act: y = Relu(x)"), dynamic_axes={"x": {2: "n"}})


def test_a_branch_may_shadow_what_the_other_reads_from_outside():
    graph = compiled(
        parsed("""(float[2,4] x, bool flag) => (float[2,4] y) {
            y = If(flag) <then_branch = a () => (t) { k = Abs(x)  t = Neg(k) }, else_branch = b () => (k) {}>
            k = Exp(x)
        }""")
    )
    computes(graph, [X, TRUE], -np.abs(X))
    computes(graph, [X, FALSE], np.exp(X))


def test_a_branch_may_return_one_value_twice():
    graph = compiled(
        parsed("""(float[2,4] x, bool flag) => (y, z) {
            y, z = If(flag) <then_branch = a () => (t, t) { t = Neg(x) }, else_branch = b () => (x, x) {}>
        }""")
    )
    computes(graph, [X, TRUE], -X, -X)
    computes(graph, [X, FALSE], X, X)


def test_an_unknown_operator_comes_after_what_its_subgraph_reads():
    source = """(float[2,4] x) => (y) {{
        y = acme.Repeat(x) <body = each (x) => (next) {{ next = Add(x, step) }}>
        step = Neg({})
    }}"""
    assert compiled(parsed(source.format("x"))).output_names == ["y"]
    with refused(naming="cycle"):
        compiled(parsed(source.format("y")))


@pytest.mark.parametrize("read, naming", [("ghost", "ghost"), ("y", "cycle")])
def test_what_a_subgraph_reads_must_come_before_it(read, naming):
    branches = f"then_branch = a () => (t) {{ t = Neg({read}) }}, else_branch = b () => (x) {{}}"
    with refused(naming=naming):
        compiled(parsed(f"(float[2] x, bool flag) => (y) {{ y = If(flag) <{branches}> }}"))


def test_subgraphs_nest_to_a_limit():
    computes(compiled(nested_branches(32)), [X, TRUE], -X)
    with refused(error=crt.ResourceExhaustedError, code="RESOURCE_EXHAUSTED", naming="32"):
        compiled(nested_branches(33))
