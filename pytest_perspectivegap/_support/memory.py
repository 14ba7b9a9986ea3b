"""Keeping glibc's allocator from holding memory that nothing uses. With any other C library these do nothing."""

import contextlib
import sys

_M_ARENA_MAX = -8  # From glibc's malloc.h.


def share_one_heap() -> None:
    """Make the threads that start from now on share a heap. This cannot be undone, so the process must be our own.

    Each would otherwise get its own, and keep what it has freed. Under the GIL they gain no speed by that.
    """
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def give_back_freed_memory() -> None:
    """Return the heap's free pages to the system."""
    _call_glibc("malloc_trim", 0)


def _call_glibc(function: str, *args: int) -> None:
    if sys.platform != "linux":
        return
    with contextlib.suppress(ImportError, AttributeError, OSError):  # There may be no ctypes, or no such function.
        import ctypes

        getattr(ctypes.CDLL(None), function)(*args)
