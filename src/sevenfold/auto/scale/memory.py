"""How much more memory this process may take."""

from contextlib import suppress
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def free_memory() -> int:
    """Bytes, by the tightest of the machine's memory, `ulimit -v` and `-d`, and the cgroups."""
    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    if psutil.LINUX:
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                room.append(limit - taken)
        # A cgroup's own count includes cached files, which give way when memory is needed.
        room += [limit - used.rss for limit in _cgroup_limits()]
    return max(0, min(room))


def _cgroup_limits() -> list[int]:
    """Those of this process's groups and their parents, which psutil does not know."""
    files, limits = [], []
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controller, group = line.split(":", 2)
            name = "memory.limit_in_bytes" if controller else "memory.max"  # versions 1 and 2
            own = Path(group.lstrip("/"))
            files += [_CGROUPS / controller / folder / name for folder in (own, *own.parents)]
    for file in files:
        with suppress(OSError, ValueError):  # no such controller, or "max"
            limits.append(int(file.read_text()))
    return limits
