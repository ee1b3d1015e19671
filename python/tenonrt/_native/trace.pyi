from collections.abc import Callable
from typing import TypeVar

from tenonrt._native.description import Description
from tenonrt._native.graph import GraphHandle
from tenonrt.graph._views import Value

_Graph = TypeVar("_Graph", bound=GraphHandle)

def trace(
    cls: type[_Graph],
    function: Callable[..., object],
    signature: list[Description],
    name: str,
    input_names: list[str],
    output_names: list[str],
    run_transforms: bool,
    shape_fixation: bool,
    bake: bool,
    place: tuple[int, int],
) -> _Graph: ...
def insert(graph: GraphHandle, function: Callable[..., object], inputs: list[Value]) -> list[Value]: ...
def replace(
    graph: GraphHandle, old_outputs: list[Value], function: Callable[..., object], inputs: list[Value]
) -> list[Value]: ...
