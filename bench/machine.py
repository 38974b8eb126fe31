"""What the machine is, and how to put it in the same state before every measurement."""

import ctypes
import os
import platform
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import finitesum as fs
import numpy as np
from numpy.typing import NDArray

CPUS = sorted(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))
THREAD_COUNTS = sorted({1, min(2, len(CPUS)), len(CPUS)})


@cache
def cache_bytes() -> int:
    """The size of the last-level cache, or a generous guess where the system does not say."""
    files = Path(f"/sys/devices/system/cpu/cpu{CPUS[0]}/cache").glob("index*/size")
    return max((int(file.read_text().strip().removesuffix("K")) << 10 for file in files), default=64 << 20)


def describe() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text() if cpuinfo.exists() else ""
    model = re.search(r"model name\s*: (.*)", text)
    simd = next((flag for flag in ("avx512f", "avx2", "asimd") if flag in text.split()), platform.machine())
    return (
        f"{model[1] if model else platform.processor()}, {len(CPUS)} CPUs, {simd}, "
        f"{cache_bytes() >> 20} MiB last-level cache, {platform.system()}"
    )


def wait_until_idle() -> None:
    """Wait out the workers of TBB, OpenMP and OpenBLAS, which spin after a call and would slow the next."""
    interval = 0.01  # other threads' CPU time is only booked on scheduler ticks, up to 10 ms apart
    for _ in range(50):
        before = time.process_time()
        time.sleep(interval)
        if time.process_time() - before < interval / 10:
            return


@cache
def _ballast() -> NDArray[np.int64]:
    return np.ones(4 * cache_bytes() // 8, dtype=np.int64)  # 4x, as replacement is not strictly LRU


def evict_caches() -> None:
    """Read ballast on every CPU, since they need not share a last-level cache."""
    ballast = _ballast()

    def sweep(cpu: int) -> None:
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, {cpu})  # pins this short-lived thread only
        ballast.sum()

    with ThreadPoolExecutor(len(CPUS)) as pool:
        list(pool.map(sweep, CPUS))


def with_peak_extra_bytes(run: Callable[[], Any]) -> tuple[Any, int | None]:
    """The answer, and how far the resident memory rose, which only Linux with glibc can tell."""
    if platform.libc_ver()[0] != "glibc":
        return run(), None

    def peak() -> int:
        return int(re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) << 10

    # Or `run` would reuse freed pages unseen.
    ctypes.CDLL(None).malloc_trim(0)
    fs.release_spare_memory()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak to the present size
    before = peak()
    return run(), max(peak() - before, 0)
