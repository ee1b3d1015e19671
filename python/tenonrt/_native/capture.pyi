from collections.abc import Callable
from typing import Self, TypeVar

from typing_extensions import disjoint_base

from tenonrt._native.description import Description
from tenonrt._native.graph import GraphHandle
from tenonrt._tensor import Tensor

_Graph = TypeVar("_Graph", bound=GraphHandle)

MAX_RECAPTURES: int

@disjoint_base
class Compiled:
    def __new__(
        cls,
        signature: list[Description],
        dynamic_axes: list[tuple[str, int, str]],
        run_transforms: bool,
        bake: bool,
        specialize: bool,
        place: tuple[int, int],
        precision: str,
    ) -> Self: ...
    def call(self, function: Callable[..., object], tensors: list[Tensor], variant: int) -> list[Tensor]: ...
    def state(self) -> int: ...
    def recaptures(self) -> int: ...
    def reset(self) -> None: ...
    def take_graph(self, cls: type[_Graph]) -> _Graph: ...
