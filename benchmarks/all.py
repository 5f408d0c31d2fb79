"""Run every benchmark in turn, with numerical libraries held to one thread."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

NOT_BENCHMARKS = {"all", "real_logs", "r_tables", "stepping", "timing"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder of public data; see docs/reproduce.md")
    data = parser.parse_args().data
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    for script in sorted(Path(__file__).parent.glob("*.py")):
        if script.stem not in NOT_BENCHMARKS:
            print(f"\n# {script.stem}", flush=True)
            command = [sys.executable, str(script), *(["--data", data] if data else [])]
            subprocess.run(command, env=os.environ | one_thread, check=True)


if __name__ == "__main__":
    main()
