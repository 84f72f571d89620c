"""Memory that has been freed, but that the C library keeps."""

import ctypes
import sys


def give_back() -> None:
    """glibc keeps what threads free, which after a large corpus can be most of a gigabyte."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
