"""Symbolic sizes, stray stand-ins, and what a trace must not bake in."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from models import Boom, X, close, computes, ints, op_types, out, raiser, rand, refused, relu

import tenonrt as crt
from tenonrt import ops
from tenonrt.graph import TraceOptions, merge, split

BATCHED = crt.TensorSpec("x", crt.float32, ["batch", 4])


@pytest.mark.parametrize(
    "fn",
    [
        lambda x: x / x.shape[0],
        lambda x: x * x.shape[0] ** -0.5 + (1 - x.shape[0]) // 2 + x.shape[0] % 3 + 1 / x.shape[0],
        lambda x: x[: x.shape[0] // 2],
        lambda x: x[x.shape[0] - 1],
        lambda x: x.reshape(2, x.shape[0] * np.int64(2)).reshape(x.shape),
        lambda x: x.shape[0] * x,
    ],
)
def test_sizes_compute_as_python_numbers_do(fn):
    graph = crt.trace(fn, [BATCHED])
    for batch in (2, 5):
        computes(graph, [rand(batch, 4)], fn(rand(batch, 4)))


def test_what_holds_for_all_sizes_may_decide_a_branch_and_leaves_no_nodes():
    def fn(x):
        y = ops.relu(x)
        assert y.shape == x.shape and x.shape[0] + 1 > x.shape[0] and x.shape[0] * 4 // y.shape[0] == 4
        return y

    graph = crt.trace(fn, [BATCHED])
    assert (op_types(graph), graph.constants()) == (["Relu"], [])


@pytest.mark.parametrize("peek", [len, list, lambda x: range(x.shape[0]), crt.tensor, np.from_dlpack, pickle.dumps])
def test_what_needs_data_or_a_size_is_refused(peek):
    with refused():
        crt.trace(peek, [BATCHED])


def test_a_stand_in_serves_only_its_own_trace():
    kept = []
    graph = crt.trace(lambda x: kept.append(x) or -x, [BATCHED])
    (stray,) = kept
    assert repr(stray) == "<stand-in for float32[?, 4]>"
    for use in [
        ops.relu,
        lambda x: x.shape,
        lambda x: graph.run([x]),
        lambda x: graph.run([X], outputs={"output_0": x}),
        lambda x: crt.trace(lambda y: x + y, [X]),
        lambda x: crt.trace(lambda y: x, [X]),
    ]:
        with refused(naming="stand-in"):
            use(stray)


def test_traces_on_two_threads_do_not_meet():
    barrier = threading.Barrier(3, timeout=30)

    def trace(op):
        return crt.trace(lambda x: (barrier.wait(), op(x), barrier.wait())[1], [X])

    with ThreadPoolExecutor(2) as pool:
        graphs = pool.map(trace, [ops.relu, ops.neg])
        barrier.wait()
        close(ops.abs(X), np.abs(X))
        barrier.wait()
        assert [op_types(graph) for graph in graphs] == [["Relu"], ["Neg"]]


def test_a_trace_outlives_a_refused_operator_and_an_inner_trace():
    def fn(x):
        with refused():
            x @ X
        with pytest.raises(Boom):
            crt.trace(raiser(Boom()), [X])
        return ops.relu(x)

    graph = crt.trace(fn, [X])
    assert (op_types(graph), graph.constants()) == (["Relu"], [])


def test_an_array_is_captured_once_unless_it_changes():
    buffer = np.ones(4, np.float32)

    def fn(x):
        x = x + buffer + buffer
        buffer[:] = 3
        return x * buffer

    graph = crt.trace(fn, [X])
    assert len(graph.constants()) == 2
    computes(graph, [X], (X + 2) * 3)


@pytest.mark.parametrize("options", [None, TraceOptions(place=crt.Stream("cpu"))])
def test_operators_on_state_alone_are_neither_folded_nor_evaluated_early(options):
    position, weight = crt.tensor(0), crt.tensor(np.eye(4, dtype=np.float32))

    def step(x):
        row = x[position] @ ops.neg(weight) @ weight
        position.add_(1)
        weight.mul_(2)
        return row, x[:position]

    graph, x = crt.trace(step, [rand(3, 4)], options=options), rand(3, 4)
    for count in range(3):
        row, head, *_ = graph.run([x], outputs={"state_out_0": position, "state_out_1": weight})
        close(row, -x[count] * 4**count)
        close(head, x[: count + 1])


@pytest.mark.parametrize(
    "fn, words",
    [
        (lambda x, n: (n.add_(1), n.numpy()), "has written"),
        (lambda x, n: (x * n.item(), n.add_(1)), "then writes"),
        (lambda x, n: (crt.tensor(n), n.add_(1)), "then writes"),
        (lambda x, n: (ops.expand(1.0, n), n.add_(1)), "decided a shape"),
    ],
)
def test_the_old_data_of_state_is_never_baked_in(fn, words):
    count = crt.tensor([2])
    with refused(naming=words):
        crt.trace(lambda x: fn(x, count), [X])


def test_two_views_of_written_memory_are_refused():
    memory = X.copy()
    whole = crt.as_tensor(memory)
    for fn in (lambda x: whole.add_(x + memory[0]), lambda x: whole.add_(x) + memory[0]):
        with refused(naming="another view"):
            crt.trace(fn, [X])


def test_a_temporary_is_no_state():
    graph = crt.trace(lambda x: crt.tensor([[0.0] * 4] * 2).add_(x).mul_(2), [X])
    assert graph.output_names == ["output_0"]
    computes(graph, [X], 2 * X)
    with refused(naming="lets go"):
        crt.trace(lambda x: crt.as_tensor(X.copy()).add_(x), [X])


def test_writes_to_a_dynamic_tensor_are_recorded():
    def fn(x):
        y = x.clone()
        y[:, 0] = 0
        return y, x.clone().copy_(ints(1).astype(np.float32))

    computes(crt.trace(fn, [BATCHED]), [X], X * np.float32([0, 1, 1, 1]), np.ones_like(X))


def test_a_traced_edit_cannot_make_state(diamond):
    total = crt.tensor(X)
    with refused(diamond, naming="only trace()"):
        diamond.insert(total.add_, [out(diamond, "stem")])


@pytest.fixture
def delayed():
    """Reads its state first, and computes the next contents last."""
    last = crt.tensor(X)

    def step(x):
        y = ops.neg(ops.relu(ops.abs(x) + last))
        last.copy_(y)
        return ops.exp(y)

    return crt.trace(step, [X])


@pytest.mark.parametrize(
    "rebuild",
    [
        lambda graph: graph,
        lambda graph: graph.clone(),
        lambda graph: pickle.loads(pickle.dumps(graph)),
        lambda graph: merge(*split(graph, graph.nodes()[1].outputs))[0],
    ],
    ids=["itself", "clone", "pickle", "split and merge"],
)
def test_a_saved_buffer_is_named_after_its_output(delayed, rebuild, tmp_path):
    graph = rebuild(delayed)
    graph.rename_output("state_out_0", "last")
    graph.save(tmp_path / "step.onnx")
    assert [entry.name for entry in onnx.load(tmp_path / "step.onnx").graph.input] == ["input_0", "last.in"]
    close(graph.run([X])[1], -relu(np.abs(X) + X))


def test_no_cut_parts_a_buffer_from_its_next_contents(delayed):
    _, _, add, middle, neg, _ = delayed.nodes()
    with refused(delayed, naming="next contents"):
        split(delayed, middle.outputs)
    assert neg in delayed.min_value_cut(before=[add]).before
