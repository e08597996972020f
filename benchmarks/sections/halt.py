"""`mayfly halt`, until every task has ended and is on record: 100 busy tasks against one"""

import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Comparison, Contender, take_turns
from benchmarks.scratch import Bench

# The tasks wait until all have started, and then spin.
SPIN = "echo early > work; echo ready; until [ -e $MAYFLY_OUT/go ]; do sleep 1; done; " \
       "echo spinning; while :; do :; done"


def run(bench: Bench) -> Iterator[Comparison]:
    repository = bench.small_repository()
    tasks = os.path.join(bench.environment["MAYFLY_HOME"], "tasks")

    def await_output(ids: list[str], word: str) -> None:
        for task in ids:
            while word not in Path(tasks, task, "log").read_text():
                time.sleep(0.05)

    def halting(count: int) -> Contender:
        def start() -> None:
            bench.run(repository, bench.mayfly, "unhalt")
            ids = [bench.run(repository, bench.mayfly, "run", "--detach", "--", "sh", "-c",
                             SPIN).strip() for _ in range(count)]
            time.sleep(0.5)
            await_output(ids, "ready")
            os.sync()
            for task in ids:
                Path(tasks, task, "out/go").touch()
            await_output(ids, "spinning")

        def halt() -> None:
            stopped = json.loads(bench.run(repository, bench.mayfly, "halt", "--json"))["stopped"]
            if len(stopped) != count:
                sys.exit(f"bench: halt stopped {len(stopped)} of {count} tasks")
        return Contender(f"halt, {count} spinning", halt, prepare=start)

    try:
        many, one = take_turns(5, halting(100), halting(1))
    finally:
        bench.run(repository, bench.mayfly, "halt")
    yield Comparison(many, one, at_most=20)
