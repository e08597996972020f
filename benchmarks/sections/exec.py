"""one more command in a live workbench"""

import itertools
from collections.abc import Iterator

from benchmarks import peers
from benchmarks.measure import Comparison, Contender, take_turns
from benchmarks.scratch import Bench

INSTALL = peers.INSTALL


def run(bench: Bench) -> Iterator[Comparison]:
    repository = bench.small_repository()
    # The loop detector is at work, and would stop a task that repeats one call for nothing.
    spec = bench.directory / "spec.toml"
    spec.write_text("loops.idle_calls = 1000\n")
    numbers = map(str, itertools.count())
    task = bench.run(repository, bench.mayfly, "create", "-f", spec).strip()
    bench.cleanup.callback(bench.run, repository, bench.mayfly, "stop", task)
    contenders = (
        Contender("mayfly exec -- true", lambda: bench.run(repository, bench.mayfly, "exec", task,
                                                           "--", "true", next(numbers))),
        peers.bubblewrap(bench), peers.runc_exec(bench))
    take_turns(3, *contenders)
    mayfly, bubblewrap, runc = take_turns(200, *contenders)
    yield Comparison(mayfly, bubblewrap, at_most=1)
    yield Comparison(runc, mayfly, at_least=5)
