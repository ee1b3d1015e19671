"""A state machine of random edits, refused ones too, after each of which the graph must be whole."""

import pickle

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from models import DIAMOND, Boom, X, build, edge_key, names, rand, snapshot

import tenonrt as crt
from tenonrt.graph import NodeKind, OpCode

pick = st.integers(0, 1000)
name = st.sampled_from(["a", "b", "c", "x", "y", "stem", "stem_out", ""])
tensor = st.sampled_from([X, X[0], rand(4, 4), rand(4, 2), np.float32(2), np.array([4, 2])])
OPERATORS = ["Neg", "Relu", "Add", "Mul", "MatMul", "Transpose", "Reshape", "Softmax", "Clip", "Shape", "Sum"]
code = st.sampled_from([OpCode[op_type] for op_type in OPERATORS])


class Edits(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.graph = build(DIAMOND + "; leak = LeakyRelu(x)", {"x": [2, 4], "rows": ["n", 4]})
        self.transactions = []
        self.old_nodes, self.old_values = [], []

    def node(self, at):
        """Now and then, one that may be stale."""
        listed = self.graph.nodes() + self.old_nodes[-2:]
        return listed[at % len(listed)]

    def value(self, at):
        listed = [value for node in self.graph.nodes() for value in node.outputs]
        listed += self.graph.constants() + self.old_values[-2:]
        return listed[at % len(listed)]

    def edit(self, call, *arguments, **options):
        before = snapshot(self.graph)
        try:
            return getattr(self.graph, call)(*arguments, **options)
        except crt.InvalidArgumentError:
            assert snapshot(self.graph) == before

    @rule(op_code=code, inputs=st.lists(pick, min_size=1, max_size=2), called=name)
    def add_node(self, op_code, inputs, called):
        if node := self.edit("add_node", op_code, [self.value(at) for at in inputs], name=called):
            self.old_nodes.append(node)
            self.old_values.append(node.output(0))

    @rule(data=tensor, called=name)
    def add_constant(self, data, called):
        self.edit("add_constant", data, called)

    @rule(old=pick, new=pick)
    def replace_all_uses_with(self, old, new):
        self.edit("replace_all_uses_with", self.value(old), self.value(new))

    @rule(node=pick, port=st.integers(0, 2), value=st.none() | pick, retype=st.booleans())
    def set_input(self, node, port, value, retype):
        self.edit("set_input", self.node(node), port, None if value is None else self.value(value), retype=retype)

    @rule(node=pick, port=st.integers(0, 2), data=tensor, retype=st.booleans())
    def set_constant_input(self, node, port, data, retype):
        self.edit("set_constant_input", self.node(node), port, data, retype=retype)

    @rule(node=pick, setting=st.sampled_from([("alpha", 0.5), ("axis", 0), ("perm", [0, 1])]), retype=st.booleans())
    def set_attribute(self, node, setting, retype):
        self.edit("set_attribute", self.node(node), *setting, retype=retype)

    @rule(call=st.sampled_from(["bypass_node", "remove_node"]), node=pick)
    def drop_node(self, call, node):
        self.edit(call, self.node(node))

    @rule(node=pick, called=name)
    def rename_node(self, node, called):
        self.edit("rename_node", self.node(node), called)

    @rule(called=name)
    def add_input(self, called):
        self.edit("add_input", crt.TensorSpec(called, crt.float32, ["n", 4]))

    @rule(value=pick, called=st.none() | name)
    def add_output(self, value, called):
        self.edit("add_output", self.value(value), called)

    @precondition(lambda self: len(self.graph.input_names) > 1)
    @rule(call=st.sampled_from(["remove_input", "remove_output"]), called=name)
    def remove_port(self, call, called):
        self.edit(call, called)

    @rule(call=st.sampled_from(["rename_input", "rename_output"]), old=name, new=name)
    def rename_port(self, call, old, new):
        self.edit(call, old, new)

    @rule()
    def optimize(self):
        self.edit("optimize")

    @rule()
    def begin(self):
        self.transactions.append((self.graph.transaction(), snapshot(self.graph)))
        self.transactions[-1][0].__enter__()

    @precondition(lambda self: self.transactions)
    @rule(keep=st.booleans())
    def end(self, keep):
        transaction, before = self.transactions.pop()
        wanted = snapshot(self.graph) if keep else before
        transaction.__exit__(*((None, None, None) if keep else (Boom, Boom(), None)))
        assert snapshot(self.graph) == wanted

    @invariant()
    def edges_agree_from_both_ends_and_run_forward(self):
        graph, listed = self.graph, self.graph.nodes()
        edges = sorted(map(edge_key, graph.edges()))
        assert sorted(edge_key(edge) for node in listed for edge in node.out_edges()) == edges
        assert sorted(edge_key(edge) for node in listed for edge in node.in_edges()) == edges
        assert all(listed.index(edge.src()) < listed.index(edge.dst()) for edge in graph.edges())

    @invariant()
    def names_find_their_owners(self):
        graph = self.graph
        assert [graph.node(each) for each in names(graph.nodes())] == graph.nodes()
        assert [node.name for node in graph.nodes() if node.kind == NodeKind.Input] == graph.input_names
        assert [graph.value(each) for each in graph.output_names] == graph.outputs()

    @invariant()
    def types_are_what_inference_from_scratch_gives(self):
        assert snapshot(self.graph.clone()) == snapshot(self.graph)

    def teardown(self):
        while self.transactions:
            self.end(keep=True)
        assert snapshot(pickle.loads(pickle.dumps(self.graph))) == snapshot(self.graph)


TestEdits = Edits.TestCase
TestEdits.settings = settings(
    max_examples=120,
    stateful_step_count=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
