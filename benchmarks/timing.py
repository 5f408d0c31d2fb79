"""What every benchmark shares: a clock, a memory probe and one form of result."""

import subprocess
import sys
import time
from collections.abc import Callable


def best_seconds(job: Callable[[], object], repeats: int = 3) -> float:
    """The least processor time of several runs; other programs disturb it less than wall time."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def peak_megabytes(program: str) -> float:
    """The peak resident memory of a Python program run in a process of its own (Linux)."""
    probe = (
        "\nprint(next(x for x in open('/proc/self/status') if x.startswith('VmHWM')).split()[1])"
    )
    done = subprocess.run([sys.executable, "-c", program + probe], capture_output=True, check=True)
    return int(done.stdout.split()[-1]) / 1024


def show_ratio(job: str, ours: float, peer: float, peer_name: str) -> None:
    print(f"{job}: {ours:.4g} s, {peer_name} {peer:.4g} s, ratio {peer / ours:.1f}x", flush=True)
