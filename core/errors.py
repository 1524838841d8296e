"""The errors we expect. Each message names the cause and the way out.

Each is also a ValueError or a RuntimeError, because LangGraph's server hides the message of any other.
"""


class ThreadkeepError(Exception):
    """Base of every error that Threadkeep raises on purpose."""


class InputError(ThreadkeepError, ValueError):
    """An argument, message or setting cannot be used. Nothing was changed."""


class FormatError(InputError):
    """A file is broken, or is not of a kind that we read."""


class StorageError(ThreadkeepError, RuntimeError):
    """The database cannot be opened, read or written."""


class ModelError(ThreadkeepError, RuntimeError):
    """The chat model or the embedder gave no usable answer."""


class RateLimited(ModelError):
    """The service takes requests again after `seconds`."""

    def __init__(self, message: str, seconds: float = 60.0) -> None:
        super().__init__(message)
        self.seconds = seconds


class TooLarge(ModelError):
    """The request is too large for the model or the account. Waiting does not help."""
