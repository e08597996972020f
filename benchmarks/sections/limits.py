"""how far a task gets past each limit before it is stopped"""

import json
import subprocess
from collections.abc import Iterator

from benchmarks.measure import Comparison
from benchmarks.scratch import Bench

RUNS = 5
SPIN = "timeout 10 sh -c 'while :; do :; done'"
GROW = """python3 -c 'import time; held = [b"x" * 2**20 for _ in range(2000)]; time.sleep(10)'"""
WRITE = "for name in $(seq 125); do head -c 16M /dev/zero > ~/$name; done"
IDLE = "sleep 5.2"  # Long enough for the looks to be furthest apart.

# Each is bounded, should its limit fail.
CASES = (
    ("cpu=1s", "two busy processes", f"{SPIN} & {SPIN}"),
    ("memory=256M", "growing", GROW),
    ("memory=256M", "growing after a rest", f"{IDLE}; {GROW}"),
    ("processes=64", "forking", "for _ in $(seq 200); do sleep 10 & done; wait"),
    ("disk=256M", "many files", WRITE),
    ("disk=256M", "many files after a rest", f"{IDLE}; {WRITE}"),
    ("disk=256M", "one file", "head -c 2000M /dev/zero > ~/file"),
    ("disk=256M", "in /tmp", "head -c 2000M /dev/zero > /tmp/file"),
)


def run(bench: Bench) -> Iterator[Comparison]:
    repository = bench.small_repository()
    for budget, title, script in CASES:
        key = budget.split("=")[0]
        amounts = []
        for _ in range(RUNS):
            task = json.loads(subprocess.run(
                [bench.mayfly, "run", "--json", "--budget", budget, "--", "sh", "-ec", script],
                cwd=repository, env=bench.environment, stdin=subprocess.DEVNULL,
                capture_output=True).stdout)
            if task["state"] != "stopped" or task["reason"]["code"] != f"budget.{key}":
                raise SystemExit(f"bench: a task was not stopped by {budget}: {task}")
            amounts.append(task["usage"][key] / (2**20 if budget.endswith("M") else 1))
            bench.run(repository, bench.mayfly, "rm", task["id"])
        print(f"{min(amounts):8.4g} to {max(amounts):<6.4g} {budget}, {title}"
              f" ({task['enforcement'][key]}, {RUNS} runs)", flush=True)
    yield from ()
