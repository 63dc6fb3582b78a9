"""Running under a cap on memory, such as `ulimit -v`."""

import errno
import sys

if sys.platform != "win32":
    import resource  # now, as there may be no room to load it once it is needed

# Threads and native libraries reserve far more than they use, and some abort if they cannot.
_ROOMY_BYTES = 1_000_000_000
OUT_OF_MEMORY = "ran out of memory", "Raise the limit (`ulimit -v`) or free some, and run again."


def is_memory_tight() -> bool:
    if sys.platform == "win32":
        return False
    caps = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return any(0 <= cap < _ROOMY_BYTES for cap in caps)


def is_out_of_memory(error: BaseException) -> bool:
    """Under a cap, a library that cannot be mapped or a thread that cannot start is that too."""
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    is_a_symptom = isinstance(error, ImportError | RuntimeError | SystemError)
    return isinstance(error, MemoryError) or (is_a_symptom and is_memory_tight())
