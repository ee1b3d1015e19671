from typing import TypeVar

from tenonrt._native.graph import GraphHandle
from tenonrt._native.tensor import Data

_Graph = TypeVar("_Graph", bound=GraphHandle)

def save(graph: GraphHandle, path: bytes, opset: int | None, external_data: bool | None) -> None: ...
def pickle(graph: GraphHandle) -> Data: ...
def unpickle(cls: type[_Graph], pickle: Data) -> _Graph: ...
