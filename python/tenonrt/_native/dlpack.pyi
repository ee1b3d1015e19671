from typing import TypeVar

from tenonrt._native.tensor import Data

_Tensor = TypeVar("_Tensor", bound=Data)

VERSION: tuple[int, int]

def to_capsule(tensor: Data, versioned: bool, copied: bool) -> object: ...
def from_capsule(cls: type[_Tensor], capsule: object) -> _Tensor: ...
def write_to_capsule(tensor: Data, capsule: object) -> None: ...
