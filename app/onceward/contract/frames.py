"""Lets go of what a handled error still refers to."""

from typing import TypeVar

Error = TypeVar("Error", bound=BaseException)


def without_frames(error: Error) -> Error:
    """An error's frames hold the request, and often the error itself.

    Only the garbage collector frees such a cycle. It counts objects and not bytes, so large
    requests would pile up.
    """
    error.__context__ = None
    return error.with_traceback(None)
