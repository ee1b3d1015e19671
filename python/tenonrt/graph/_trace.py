"""Recording a function of eager operators as a graph, or as a part of one."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tenonrt._arguments import instance, listed, wrong_type
from tenonrt._device import CPU, DeviceLike, as_device
from tenonrt._native import tensor as native_tensor
from tenonrt._native import trace as native
from tenonrt._native.graph import GraphHandle
from tenonrt._rebinding import undoing_assignments
from tenonrt._spec import TensorSpec
from tenonrt._tensor import TensorLike, share
from tenonrt.graph._views import Value

if TYPE_CHECKING:
    from tenonrt.graph._model_graph import ModelGraph


@dataclass(frozen=True, kw_only=True)
class TraceOptions:
    """How `trace` finishes a graph."""

    run_transforms: bool = True
    """Whether to optimize it."""
    bake: bool = True
    """Whether to finalize it."""
    shape_fixation: bool = True
    """Whether optimizing turns the shape arithmetic that the signature determines into constants."""
    place: DeviceLike | None = None
    """Where it runs; by default on the CPU."""


def _function(call: str, fn: Callable[..., object]) -> Callable[..., object]:
    if not callable(fn):
        raise wrong_type(f"{call}: fn", "a function of tensors", fn)

    def traced(*stand_ins: object) -> object:
        with undoing_assignments():
            return fn(*stand_ins)

    return traced


def _spec(entry: TensorSpec | TensorLike) -> TensorSpec:
    if isinstance(entry, TensorSpec):
        return entry
    if (example := share(entry)) is None:
        raise wrong_type("trace: an input", "a TensorSpec or an example tensor", entry)
    return TensorSpec("", example.dtype, native_tensor.shape(example))


def trace(
    fn: Callable[..., object],
    inputs: Iterable[TensorSpec | TensorLike],
    *,
    name: str = "traced_model",
    input_names: Iterable[str] | None = None,
    output_names: Iterable[str] | None = None,
    options: TraceOptions | None = None,
) -> ModelGraph:
    """Runs `fn` once on stand-ins for `inputs`, and returns the operators that it applied as a graph.

    An input is a spec, which may have dynamic dims, or an example, of which only the dtype and the shape count. `fn`
    returns a tensor or a sequence of them. Each tensor that it writes in place, an argument or a captured one, adds an
    output `state_out_<k>`; bind that to the tensor in `run` to advance it. Without `options` the graph is as built.
    """
    from tenonrt.graph._model_graph import ModelGraph

    if hasattr(inputs, "__dlpack__"):
        raise wrong_type("trace: inputs", "a list with an entry for each argument", inputs)
    chosen = TraceOptions(run_transforms=False, bake=False) if options is None else options
    instance("trace: options", chosen, TraceOptions)
    return native.trace(
        ModelGraph,
        _function("trace", fn),
        [_spec(entry)._description for entry in listed("trace: inputs", inputs)],
        name,
        [] if input_names is None else listed("trace: input_names", input_names),
        [] if output_names is None else listed("trace: output_names", output_names),
        chosen.run_transforms,
        chosen.shape_fixation,
        chosen.bake,
        (CPU if chosen.place is None else as_device(chosen.place))._key,
    )


class Tracing(GraphHandle):
    def insert(self, fn: Callable[..., object], inputs: Iterable[Value]) -> list[Value]:
        """Adds the operators by which `fn` computes its results from these values, and returns those.

        Nothing is rewired. `fn` gets a stand-in for each value, as in `trace`, and may read the graph but not edit it.
        """
        return native.insert(self, _function("insert", fn), listed("insert: inputs", inputs))

    def replace(self, old_outputs: Iterable[Value], fn: Callable[..., object], inputs: Iterable[Value]) -> list[Value]:
        """Inserts `fn`, puts its results in the place of `old_outputs`, and removes the operators left unread."""
        old = listed("replace: old_outputs", old_outputs)
        return native.replace(self, old, _function("replace", fn), listed("replace: inputs", inputs))
