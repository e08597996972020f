"""`mayfly halt` of 100 busy tasks against one: until it holds, and until all are on record"""

import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Comparison, Contender, Timing, take_turns
from benchmarks.scratch import Bench

# The tasks wait until all have started. Then they spin, and keep noting the time.
SPIN = "echo early > work; echo ready; until [ -e $MAYFLY_OUT/go ]; do sleep 1; done; " \
       "echo spinning; while :; do echo $EPOCHREALTIME 1<> $MAYFLY_OUT/time; done"


def halting(bench: Bench, repository: Path, count: int, held: Timing) -> Contender:
    tasks = Path(bench.environment["MAYFLY_HOME"], "tasks")
    ids: list[str] = []

    def await_output(word: str) -> None:
        for task in ids:
            while word not in (tasks / task / "log").read_text():
                time.sleep(0.05)

    def start() -> None:
        bench.run(repository, bench.mayfly, "unhalt")
        ids[:] = [bench.run(repository, bench.mayfly, "run", "--detach", "--", "bash", "-c",
                            SPIN).strip() for _ in range(count)]
        time.sleep(0.5)
        await_output("ready")
        os.sync()
        for task in ids:
            (tasks / task / "out/go").touch()
        await_output("spinning")
        time.sleep(5)

    def halt() -> None:
        given = time.time()
        stopped = json.loads(bench.run(repository, bench.mayfly, "halt", "--json"))["stopped"]
        if len(stopped) != count:
            sys.exit(f"bench: halt stopped {len(stopped)} of {count} tasks")
        held.seconds.append(
            max(float((tasks / task / "out/time").read_text()) for task in ids) - given)
    return Contender(f"until {count} have ended and are on record", halt, prepare=start)


def run(bench: Bench) -> Iterator[Comparison]:
    repository = bench.small_repository()
    bench.cleanup.callback(bench.run, repository, bench.mayfly, "halt")
    held = {count: Timing(f"until the last sign of life of {count}", []) for count in (100, 1)}
    many, one = take_turns(5, *(halting(bench, repository, count, held[count]) for count in held))
    yield Comparison(held[100], held[1], at_most=20)
    yield Comparison(many, one)
