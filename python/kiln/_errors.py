"""The exceptions."""


class Error(Exception):
    """What every failing call raises. Its text names the cause."""

    code: str = "external"
    """The kind of failure: `invalid_argument`, `not_found`, `compile_failed`, `not_cached`, `not_supported`,
    `unavailable`, `out_of_memory`, `limit_exceeded`, `device_failure`, `io`, `damaged_data`, `cancelled` or `external`.
    """
    driver_code: int = 0
    """The `CUresult`, `hipError_t`, `cl_int` or `VkResult` of the call that failed, or 0."""


class ArgumentError(Error, TypeError, ValueError):
    """A wrong argument or setting."""

    code = "invalid_argument"


class CompileError(Error):
    """A failed build. Its text is a summary followed by the log."""

    code = "compile_failed"
    log: str = ""
    """The compiler's whole output."""
