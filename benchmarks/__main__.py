"""Us and the peers in turn, with accuracy beside the ratios: `python -m benchmarks --data DIR`."""

import subprocess
import sys

for name in ("kafka", "speed"):
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *sys.argv[1:]], check=True)
    print(flush=True)
