"""The codes of operators, as the library lists them."""

from __future__ import annotations

import enum
from typing import TYPE_CHECKING

from tenonrt._native import core


class _FromLibrary(enum.EnumType):
    if TYPE_CHECKING:

        def __getattr__(cls, name: str) -> OpCode: ...


class OpCode(enum.Enum, metaclass=_FromLibrary):
    """An operator, under ONNX's name for it and with the meaning of opset 27. `Custom` is any that is not known."""

    vars().update({name: code for code, name in enumerate(core.op_code_names())})

    @staticmethod
    def find(op_type: str, domain: str = "") -> OpCode:
        """The code of an operator of a domain, by default ONNX's own; `Custom` if there is none."""
        return OpCode(core.find_op_code(domain, op_type))
