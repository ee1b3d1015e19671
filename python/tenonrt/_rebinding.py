"""Keeps the stand-ins of a trace from staying behind in the attributes of modules."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tenonrt._forms import take_apart
from tenonrt._native import eager
from tenonrt._tensor import Tensor

_ABSENT = object()

# For each assignment of the innermost trace: the module, the attribute, and what that held before.
_log: ContextVar[list[tuple[weakref.ref[object], str, object]] | None] = ContextVar("rebindings", default=None)


def note_assignment(module: object, name: str, value: object) -> None:
    """To be called before `module.name = value`."""
    if (log := _log.get()) is None:
        return
    tensors: list[Tensor] = []
    take_apart(value, tensors, False)
    if any(map(eager.is_stand_in, tensors)):
        log.append((weakref.ref(module), name, vars(module).get(name, _ABSENT)))


@contextmanager
def undoing_assignments() -> Iterator[list[str]]:
    """Afterwards the modules are as before, and the list names the attributes that were given stand-ins."""
    log: list[tuple[weakref.ref[object], str, object]] = []
    undone: list[str] = []
    token = _log.set(log)
    try:
        yield undone
    finally:
        _log.reset(token)
        for reference, name, earlier in reversed(log):
            if (module := reference()) is not None:
                undone.append(f"{type(module).__name__}.{name}")
                vars(module)[name] = earlier
                if earlier is _ABSENT:
                    del vars(module)[name]
