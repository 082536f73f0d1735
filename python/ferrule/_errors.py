"""The library's exceptions, under their C++ names. The extension raises them."""

# ruff: noqa: N818


class Error(Exception):
    """The base of all that Ferrule raises. The message names the file, node or input at fault."""


class InvalidArgument(Error, ValueError):
    """A shape, type, option or order of calls that cannot be right."""


class FileError(Error, OSError):
    """A file or model that is missing, cut off, malformed or cannot be written."""


class Unsupported(Error):
    """A valid request that Ferrule, or the chosen device, cannot carry out."""


class OverBudget(Unsupported):
    """No plan fits `memory_budget`."""

    smallest_budget: int
    """The fewest bytes with which a plan would have fitted."""


class DeviceError(Error):
    """A device that is absent, or a driver or vendor library that failed."""


class OutOfMemory(DeviceError, MemoryError):
    """A device has too little free memory. It stays usable."""


class Diverged(Error):
    """In training, the loss or a parameter is no longer finite."""
