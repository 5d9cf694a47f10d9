"""Time and peak memory of one whole command."""

import subprocess
import sys

# A child's peak memory starts at its parent's, so a small process in between does the measuring.
MEASURER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, peak / 1e6)
"""


def run_measured(arguments):
    """Seconds and megabytes."""
    command = [sys.executable, "-c", MEASURER, sys.executable, "-m", "splatrender", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(result.stderr)
    return tuple(map(float, result.stdout.split()))
