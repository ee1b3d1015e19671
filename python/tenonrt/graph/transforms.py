"""The optimizer's built-in transforms, and ways to write your own."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, overload

from tenonrt.graph._transform import BUILT_IN, Transform
from tenonrt.graph._transform import defaults as defaults

if TYPE_CHECKING:
    from tenonrt.graph._model_graph import ModelGraph


def specialize() -> Transform:
    """Fixes the inputs' dynamic dims at the shapes of the sample inputs."""
    return BUILT_IN["specialize"]


def dead_code_elimination() -> Transform:
    """Removes the operators and constants on which no output depends."""
    return BUILT_IN["dead_code_elimination"]


def constant_folding() -> Transform:
    """Computes what reads only constants, unless the model would grow."""
    return BUILT_IN["constant_folding"]


def shape_fixation() -> Transform:
    """Replaces shape arithmetic by constants, or by the simplest reading of a dynamic dim."""
    return BUILT_IN["shape_fixation"]


def simplification() -> Transform:
    """Removes no-ops, merges chains of Reshape, Transpose, Cast and Slice, and inlines an If with a known condition."""
    return BUILT_IN["simplification"]


def common_subexpression_elimination() -> Transform:
    """Merges equal constants, and operators that do the same to the same values."""
    return BUILT_IN["common_subexpression_elimination"]


def fusion_driver() -> Transform:
    """Fuses into standard operators such as Conv, Gemm, LayerNormalization, Gelu and Attention."""
    return BUILT_IN["fusion_driver"]


@overload
def transform(name_or_fn: Callable[[ModelGraph], object], /) -> Transform: ...
@overload
def transform(name_or_fn: str, /) -> Callable[[Callable[[ModelGraph], object]], Transform]: ...
def transform(name_or_fn: str | Callable[[ModelGraph], object], /) -> object:
    """Makes a Transform of the function that it decorates: bare, under the function's name, or with another."""
    if isinstance(name_or_fn, str):
        return lambda fn: Transform(name_or_fn, fn)
    return Transform(getattr(name_or_fn, "__name__", "transform"), name_or_fn)
