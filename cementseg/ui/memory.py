"""Keeping the server's memory level on Linux.

Its C library keeps what is freed in a pool for each thread, and every run of a page or batch has new threads.
"""

import ctypes
import platform

_GLIBC = ctypes.CDLL("libc.so.6") if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8  # of malloc.h


def share_pools() -> None:
    """Call it before threads start."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 2)


def give_back_free_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
