"""5,000 tasks, 32 at a time, one in ten killed at a random moment"""

import collections
import json
import os
import random
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import processes
from benchmarks.measure import Amount, Comparison, Timing
from benchmarks.scratch import Bench

COUNT = 5000
AT_ONCE = 32


def held_by_the_machine() -> dict[str, int]:
    return {
        "mounts": len(Path("/proc/self/mountinfo").read_text().splitlines()),
        "cgroups": sum(name.startswith("mayfly-") for _, names, _ in os.walk("/sys/fs/cgroup")
                       for name in names),
        "temporary files": len(os.listdir("/tmp")) + len(os.listdir("/dev/shm")),
    }


def run_one(bench: Bench, repository: Path, number: int) -> float | None:
    """Its time, unless it was killed."""
    chance = random.Random(number)
    started = time.perf_counter()
    with subprocess.Popen(
            [bench.mayfly, "run", "--name", f"n{number}", "--", "sh", "-c", f"echo {number} > n"],
            cwd=repository, env=bench.environment, stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        if chance.random() < 0.1:
            time.sleep(chance.uniform(0, 0.8))
            process.kill()
    return None if process.returncode < 0 else time.perf_counter() - started


def count_faults(bench: Bench, repository: Path, times: list[float | None]) -> Iterator[Amount]:
    tasks = {task["name"]: task
             for task in json.loads(bench.run(repository, bench.mayfly, "ls", "--all", "--json"))}
    print(dict(collections.Counter(task["state"] for task in tasks.values())), "and",
          COUNT - len(tasks), "killed before they were on record")
    listing = bench.run(repository, "git", "for-each-ref", "refs/heads/mayfly",
                        "--format=%(refname:lstrip=3) %(objectname)")
    branches = {line.split()[0]: line.split()[1] for line in listing.splitlines()}
    accepted = {name: task["commit"] for name, task in tasks.items() if task["state"] == "accepted"}
    lost = sum(seconds is not None and f"n{number}" not in accepted
               for number, seconds in enumerate(times))
    yield Amount("not killed, and not accepted", lost, at_most=0)
    yield Amount("neither accepted nor interrupted",
                 sum(task["state"] not in ("accepted", "interrupted") for task in tasks.values()),
                 at_most=0)
    yield Amount("branches and records that disagree",
                 len(branches.items() ^ accepted.items()), at_most=0)

    bench.run(repository, bench.mayfly, "gc")
    folders = Path(bench.environment["MAYFLY_HOME"], "tasks")
    strays = [*folders.glob("*/scratch"), *(repository / ".git").rglob("*.lock")]
    yield Amount("scratch folders, lock files and folders without a task",
                 len(strays) + len(os.listdir(folders)) - len(tasks), at_most=0)


def run(bench: Bench) -> Iterator[Amount | Comparison]:
    repository = bench.small_repository()
    bench.task(repository, "unchanged", "true")
    bench.use_new_store()
    before = held_by_the_machine()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        times = list(pool.map(lambda number: run_one(bench, repository, number), range(COUNT)))
    yield from count_faults(bench, repository, times)
    # A descriptor or a mount namespace lasts only as long as some process.
    yield Amount("processes left", len(processes.running(bench.mayfly)), at_most=0)
    for name, count in held_by_the_machine().items():
        yield Amount(f"{name} left", count - before[name], at_most=0)
    first, last = (Timing(f"a task of the {name} thousand", [one for one in part if one])
                   for name, part in (("first", times[:1000]), ("last", times[-1000:])))
    yield Comparison(last, first, at_most=1.1)
