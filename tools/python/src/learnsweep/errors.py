"""The exceptions of the package."""


class InputError(ValueError):
    """A file, a sweep or an argument cannot be used. The message names the cause."""


class ProgramError(RuntimeError):
    """The program is missing, or it failed for a reason other than its input."""
