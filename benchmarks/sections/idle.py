"""500 idle tasks at once"""

import time
from collections.abc import Iterator

from benchmarks import processes
from benchmarks.measure import Amount
from benchmarks.scratch import Bench

COUNT = 500


def run(bench: Bench) -> Iterator[Amount]:
    repository = bench.small_repository()
    bench.start_idle_tasks(repository, COUNT)
    time.sleep(5)
    members = processes.with_descendants(processes.running(bench.mayfly))
    memory = sum(processes.kilobytes(one, "smaps_rollup", "Pss") for one in members)
    yield Amount("processes for each", len(members) / COUNT)
    yield Amount("PSS of each: supervisor, init and sleep", memory * 1024 / 1e6 / COUNT, "MB", 5)
    store = bench.environment["MAYFLY_HOME"]
    disk = int(bench.run(bench.directory, "du", "-sB1", store).split()[0])
    yield Amount("of the store, for each", disk / 1e6 / COUNT, "MB", 1)
