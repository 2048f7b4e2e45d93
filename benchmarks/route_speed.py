"""`route` against the import of its libraries, and its growth with the diff: `python benchmarks/route_speed.py`."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

USUAL = Path(__file__).parent.parent / "examples/changes/good-fix.diff"
LIBRARIES = "import ast_grep_py, cyclopts, msgspec, platformdirs, re2, yaml; from cel_expr_python import cel"
ROUTE = [sys.executable, "-m", "reviewmesh", "route", "--json"]


def measure(command: list[str], folder: str) -> tuple[float, float]:
    """Seconds, and peak memory in MiB."""
    started = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def synthetic(files: int) -> str:
    body = "".join(f"+def step_{n}(order):  # Totals it.\n+    return price(order, 'cents') + {n}\n" for n in range(40))
    return "".join(f"--- /dev/null\n+++ b/app/part_{n}.py\n@@ -0,0 +1,80 @@\n{body}" for n in range(files))


def main(folder: str) -> None:
    commands = [sys.executable, "-c", LIBRARIES], [*ROUTE, str(USUAL)]
    pairs = [[measure(command, folder)[0] for command in commands] for _ in range(31)]
    imports, route = (statistics.median(column) for column in zip(*pairs, strict=True))
    print(f"imports {imports * 1000:.0f} ms, route {route * 1000:.0f} ms: {route / imports:.2f} times (medians of 31)")
    for files in (625, 1250, 2500, 5000):
        (path := Path(folder, "large.diff")).write_text(synthetic(files))
        seconds, memory = measure([*ROUTE, str(path)], folder)
        print(f"{files:5} files, {path.stat().st_size / 2**20:4.1f} MiB: {seconds:5.1f} s, {memory:4.0f} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(name)
