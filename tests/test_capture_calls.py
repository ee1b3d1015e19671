"""A compiled function's arguments and results, its methods, and calls within calls."""

import copy
import gc
import pickle
import weakref
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
from models import PRECONDITION, X, close, computes, op_types, outcome, rand, refused, relu

import tenonrt as crt
from tenonrt import nn, ops
from tenonrt.graph import CaptureOptions, CaptureState, DynamicAxis

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

Pair = namedtuple("Pair", "left right")


@dataclass(frozen=True)
class Box:
    content: object
    label: str = "box"


@crt.compile
def negated(x):
    return -x


def counted(fn, **options):
    """The function compiled, and a list that grows whenever it is entered."""
    entered = []

    def counting(*args, **kwargs):
        entered.append(None)
        return fn(*args, **kwargs)

    return crt.compile(counting, options=CaptureOptions(**options)), entered


def test_tensors_are_found_in_nested_arguments_and_results():
    step, entered = counted(lambda batch: Box({"pair": Pair(batch["a"][0] - batch["b"].content, None)}, "result"))
    for gain in (1, 2, 3):
        result = step({"a": [crt.tensor(gain * X)], "b": Box(crt.tensor(-X))})
        close(result.content["pair"].left, (gain + 1) * X)
        assert (result.label, result.content["pair"].right) == ("result", None)
    assert len(entered) == 2


def test_keywords_in_any_order_share_one_graph():
    entered = []
    step = crt.compile(lambda x, y: entered.append(None) or x - y)
    close(step(y=crt.tensor(X), x=crt.tensor(3 * X)), 2 * X)
    close(step(x=crt.tensor(X), y=crt.tensor(3 * X)), -2 * X)
    assert len(entered) == 2
    computes(step.take_graph(), [3 * X, X], 2 * X)


@pytest.mark.parametrize("first, other", [(1, True), (1, 1.0), (0.0, -0.0), ([1], (1,)), (Box(1), Box(2)), ({1}, {2})])
def test_arguments_that_the_function_can_tell_apart_do_not_share_a_graph(first, other):
    step, entered = counted(lambda x, _: -x)
    for argument in (first, first, other):
        step(crt.tensor(X), argument)
    assert len(entered) == 3


def test_arrays_are_inputs_of_the_graph():
    step, entered = counted(ops.relu)
    for x in (X, -X, rand(4, 2).T):
        close(step(x), relu(x))
    assert len(entered) == 2


def test_a_write_to_a_strided_array_is_not_lost():
    def grow(x):
        x += 1

    step, strided = crt.compile(grow), np.zeros((4, 2), np.float32).T
    step(np.zeros((2, 4), np.float32))
    with pytest.warns(RuntimeWarning, match="writable"):
        step(strided)
    close(strided, np.ones((2, 4)))


def test_a_written_argument_advances_and_comes_back_itself():
    step, x = crt.compile(lambda x: x.add_(1)), crt.tensor(X)
    for calls in (1, 2, 3):
        assert step(x) is x
        close(x, X + calls)
    assert step.state == CaptureState.Compiled


def test_returned_state_is_the_buffer_and_a_returned_temporary_is_not():
    total = crt.tensor(0 * X)
    step = crt.compile(lambda x: (total.add_(x), crt.tensor(X).add_(x)))
    results = [step(crt.tensor(X)) for _ in range(3)]
    for state, temporary in results:
        close(state, 3 * X)
        close(temporary, 2 * X)


def test_an_argument_that_shares_written_memory_sees_the_write():
    step, x = crt.compile(lambda a, b: a.add_(1) + b), crt.tensor(X)
    step(crt.tensor(X), crt.tensor(X))
    close(step(x, x), 2 * (X + 1))
    assert step.state == CaptureState.Compiled


@pytest.mark.parametrize(
    "fn, reason",
    [
        (lambda x, log: (log.append(1), -x), "changes a list"),
        (lambda x, log: (-x, object()), "returns something else"),
        (lambda x, log: (-x, x.shape[0]), "returns something else"),
    ],
    ids=["changes an argument", "returns a new object", "returns a dynamic size"],
)
def test_what_a_graph_cannot_do_is_left_to_the_function(fn, reason):
    step = crt.compile(fn, options=CaptureOptions(dynamic_axes=[DynamicAxis(0)]))
    with pytest.warns(RuntimeWarning, match=reason):
        step(crt.tensor(X), [])
    assert step.state == CaptureState.Fallback


def test_an_argument_that_holds_itself_reaches_the_function():
    ring = [crt.tensor(X)]
    ring.append(ring)
    with pytest.warns(RuntimeWarning):
        close(crt.compile(lambda ring: -ring[1][0])(ring), -X)


def test_the_warning_points_at_the_call_and_names_the_cause():
    step = crt.compile(ops.relu, options=CaptureOptions(dynamic_axes=[DynamicAxis(0, input="pixels")]))
    with pytest.warns(RuntimeWarning, match="relu runs eagerly.*'pixels'") as record:
        step(X)
    assert record[0].filename == __file__


def test_a_call_that_the_function_refuses_too_keeps_the_graph():
    step = crt.compile(ops.gather)
    step(X, np.array([0]))
    with refused() as compiled:
        step(X, np.array([9]))
    with refused() as plain:
        ops.gather(X, np.array([9]))
    assert (str(compiled.value), step.state) == (str(plain.value), CaptureState.Compiled)


def test_an_interrupt_while_capturing_ends_the_call_and_changes_no_state():
    def fn(x):
        if len(entered) == 2:
            raise KeyboardInterrupt
        return -x

    step, entered = counted(fn)
    with pytest.raises(KeyboardInterrupt):
        step(crt.tensor(X))
    assert step.state == CaptureState.Pending


def test_a_recursive_function_is_captured_whole():
    @crt.compile
    def power(x, exponent):
        return x if exponent == 1 else x * power(x, exponent - 1)

    for x in (X, 2 * X):
        close(power(crt.tensor(x), 3), x**3)
    assert power.state == CaptureState.Compiled


def test_within_a_trace_the_function_is_recorded():
    inner = crt.compile(ops.relu)
    assert op_types(crt.trace(inner, [X])) == ["Relu"] and inner.state == CaptureState.Pending
    outer = crt.compile(lambda x: -inner(x))
    for x in (X, -X):
        close(outer(crt.tensor(x)), -relu(x))
    assert inner.state == outer.state == CaptureState.Compiled


def test_the_function_cannot_reset_itself():
    seen = []
    step = crt.compile(lambda x: seen.append(outcome(step.reset)) or -x)
    step(crt.tensor(X))
    assert seen == [PRECONDITION] * 2


def test_a_method_has_a_graph_for_each_object_and_keeps_none_alive():
    class Scale(nn.Module):
        def __init__(self, gain):
            self.gain = nn.Parameter(gain)

        @crt.compile(options=CaptureOptions(dynamic_axes=[DynamicAxis(0)]))
        def forward(self, x):
            return x * self.gain

    twice, thrice = Scale(2.0), Scale(3.0)
    for x in (X, rand(5, 4)):
        close(twice(crt.tensor(x)), 2 * x)
        close(thrice(crt.tensor(x)), 3 * x)
    assert (twice.forward.state, twice.forward.recaptures) == (CaptureState.Compiled, 0)
    assert copy.deepcopy(twice).forward.state == CaptureState.Pending
    watch = weakref.ref(twice)
    del twice
    gc.collect()
    assert watch() is None


def test_a_pickle_starts_anew_or_names_a_decorated_function():
    assert pickle.loads(pickle.dumps(negated)) is negated
    step = crt.compile(nn.ReLU())
    step(X)
    restored = pickle.loads(pickle.dumps(step))
    assert restored.state == CaptureState.Pending
    close(restored(X), relu(X))


@pytest.mark.parametrize(
    "options, error",
    [({"place": "vulkan:99"}, crt.UnavailableError), ({"bake": False, "precision": "bf16"}, crt.InvalidArgumentError)],
)
def test_options_are_checked_before_any_call(options, error):
    with pytest.raises(error, match="compile"):
        crt.compile(ops.relu, options=CaptureOptions(**options))


@pytest.mark.parametrize(
    "arguments", [[3], [ops.relu, [X]], [ops.relu, None, {}], [ops.relu, None, CaptureOptions(dynamic_axes=[0])]]
)
def test_arguments_of_the_wrong_type_are_type_errors(arguments):
    with pytest.raises(TypeError, match="compile"):
        crt.compile(*arguments)


class Recurrent(nn.Module):
    def __init__(self):
        self.hidden = crt.tensor(np.zeros_like(X))

    def forward(self, x):
        self.hidden = self.hidden + x
        self.last = {"input": x}
        return self.hidden


def test_a_module_that_assigns_its_attributes_falls_back_and_advances_once_per_call():
    step = crt.compile(Recurrent())
    with pytest.warns(RuntimeWarning, match=r"assigns a tensor to Recurrent\."):
        close(step(X), X)
    close(step(X), 2 * X)


def test_a_trace_leaves_no_stand_in_in_a_module():
    module = Recurrent()
    hidden = module.hidden
    computes(crt.trace(module, [X]), [X], X)
    assert module.hidden is hidden and not hasattr(module, "last")


def test_attributes_that_are_written_in_place_or_do_not_outlive_the_call_are_captured():
    kept = Recurrent()

    @crt.compile
    def step(x):
        kept.hidden += Recurrent()(x)
        return -kept.hidden

    for count in (1, 2, 3):
        close(step(X), -count * X)
    assert step.state == CaptureState.Compiled
