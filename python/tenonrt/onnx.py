"""From an ONNX model to a graph that is ready to serve, in one call."""

from collections.abc import Mapping

from tenonrt._arguments import entries, wrong_type
from tenonrt._device import CPU, DeviceLike, as_device
from tenonrt._native import model as native
from tenonrt.graph import ModelGraph
from tenonrt.io import ModelSource, OnnxModel

__all__ = ["load"]


def load(
    source: ModelSource,
    *,
    dynamic_axes: Mapping[str, Mapping[int, str]] | None = None,
    device: DeviceLike | None = None,
    precision: str = "high",
    threads: int | None = None,
) -> ModelGraph:
    """Opens, compiles, optimizes and finalizes a model.

    `dynamic_axes` frees dims that the model fixes, as `{input: {axis: dim_name}}`. `precision` and `threads` are those
    of `ModelGraph.finalize`.
    """
    axes = []
    for name, dim_names in entries("dynamic_axes", dynamic_axes):
        if not isinstance(dim_names, Mapping):
            raise wrong_type(f"dynamic_axes[{name!r}]", "a mapping from axis to dim name", dim_names)
        axes += [(name, axis, dim_name) for axis, dim_name in dim_names.items()]
    target = CPU if device is None else as_device(device)
    return native.load(ModelGraph, OnnxModel.open(source), axes, target._key, precision, threads)
