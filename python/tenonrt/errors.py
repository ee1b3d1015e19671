"""The exceptions of TenonRT."""

__all__ = ["Error", "InvalidArgumentError", "ResourceExhaustedError", "UnavailableError", "UnsupportedError"]


class Error(Exception):
    """A refusal or failure. The message names the cause, and `code_name` the kind."""

    code_name = "UNKNOWN"


class InvalidArgumentError(Error):
    """A refused call, a bad feed or a malformed model; or, as `FAILED_PRECONDITION`, a state that forbids the call."""

    code_name = "INVALID_ARGUMENT"


class UnsupportedError(Error):
    """Operators or dtypes that cannot run or be saved."""

    code_name = "UNIMPLEMENTED"


class UnavailableError(Error):
    """A device that is not there."""

    code_name = "BACKEND_UNAVAILABLE"


class ResourceExhaustedError(Error):
    """Out of memory, or past a documented limit."""

    code_name = "RESOURCE_EXHAUSTED"


_CLASSES = {cls.code_name: cls for cls in Error.__subclasses__()} | {"FAILED_PRECONDITION": InvalidArgumentError}


def _exception_for(code_name: str, message: str, errno: int) -> Exception:
    if code_name == "IO_FAILED":
        # Given an errno, OSError makes the fitting subclass, such as FileNotFoundError.
        return OSError(errno, message) if errno else OSError(message)
    error = _CLASSES.get(code_name, Error)(message)
    error.code_name = code_name
    return error
