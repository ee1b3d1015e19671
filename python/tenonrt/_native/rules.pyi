from collections.abc import Callable

from tenonrt._native.optimize import TransformHandle
from tenonrt.graph._patterns import Pattern, RewriteMatch

def new_rule(
    name: str,
    pattern: Pattern,
    match_class: type[RewriteMatch],
    condition: Callable[[RewriteMatch], object] | None,
    replacement: Callable[..., object],
) -> TransformHandle: ...
