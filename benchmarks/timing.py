"""What every benchmark shares: a clock, a memory probe and one form of result."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

LABELSIM = Path(sys.executable).with_name("labelsim")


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


def process_seconds(program: Sequence[object], folder: Path, **environment: str) -> float:
    """The processor time of a program, and of the processes that it starts, run in `folder`."""
    before = os.times()
    subprocess.run(
        list(map(str, program)),
        cwd=folder,
        env=os.environ | environment,
        check=True,
        capture_output=True,
    )
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])
