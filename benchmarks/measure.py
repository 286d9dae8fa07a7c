"""Time and peak memory of a whole process."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    megabytes: float
    """Of the largest process. It is never less than the caller's own."""
    printed: str


def cost(*arguments, **options):
    """Run `python ARGUMENTS`. `options` are those of `subprocess.Popen`."""
    started = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, **options
    ) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    cpu_s = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - started, cpu_s, usage.ru_maxrss / 1024, printed)


def measured(*arguments):
    """Run `python ARGUMENTS`; return its seconds, its largest process's MB, and what it printed."""
    found = cost(*arguments)
    return found.wall_s, found.megabytes, found.printed
