"""compiling a real project, a part of this one, inside and outside"""

from collections.abc import Iterator

from benchmarks.measure import Comparison, Contender, take_turns
from benchmarks.scratch import PROJECT, Bench

COMPILE = "ls src/os/*.cpp | xargs -P $(nproc) -n 1 g++ -std=gnu++20 -O1 -Isrc -c"


def run(bench: Bench) -> Iterator[Comparison]:
    repository = bench.small_repository()
    bench.run(repository, "sh", "-ec", 'cp -r "$0/src" .; echo "*.o" > .gitignore; git add -A;'
              "git commit -qm Sources", PROJECT)
    bench.task(repository, "unchanged", "true")
    inside, outside = take_turns(
        3, Contender("a whole task",
                     lambda: bench.task(repository, "unchanged", "sh", "-c", COMPILE)),
        Contender("outside", lambda: bench.run(repository, "sh", "-c", COMPILE)))
    yield Comparison(inside, outside, at_most=1.05)
