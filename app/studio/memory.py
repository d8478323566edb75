"""Handing freed memory back to the system."""

import ctypes
import platform

_ARENA_MAX = -8  # M_ARENA_MAX, in glibc's malloc.h
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def share_arenas() -> None:
    """glibc gives threads arenas of their own, and each would keep as much as a model has ever needed in it."""
    if _GLIBC:
        _GLIBC.mallopt(_ARENA_MAX, 2)


def give_back() -> None:
    """By itself, glibc returns only what lies at an arena's end."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
