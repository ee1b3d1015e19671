"""What is set once for the process."""

from tenonrt._native import core


def version() -> str:
    """The version of the library, such as "0.1.0"."""
    return core.version()


def cpu_isa() -> str:
    """The instruction set of the kernels in use: the best that the CPU has, capped by `TENONRT_ISA`."""
    return core.cpu_isa()


def set_num_threads(n: int) -> None:
    """Sets how many threads a run may use, the caller's included. Results do not depend on it."""
    core.set_num_threads(n)


def get_num_threads() -> int:
    """How many threads a run may use. The default is `TENONRT_NUM_THREADS`, else the cores that the process may use."""
    return core.get_num_threads()
