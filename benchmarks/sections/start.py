"""what a whole task costs when it does nothing, and when it edits a line"""

import dataclasses
from collections.abc import Iterator

from benchmarks import peers
from benchmarks.measure import Comparison, Contender, take_turns
from benchmarks.scratch import Bench

INSTALL = peers.INSTALL


def run(bench: Bench) -> Iterator[Comparison]:
    repository = bench.small_repository()
    nothing = Contender("mayfly run -- true, warm",
                        lambda: bench.task(repository, "unchanged", "true"))
    edit = Contender("mayfly, a one-line edit from start to branch",
                     lambda: bench.task(repository, "accepted", "sh", "-c", "echo more >> README"))
    bubblewrap = peers.bubblewrap(bench)
    take_turns(3, nothing, edit, bubblewrap)
    mayfly, peer = take_turns(200, nothing, bubblewrap)
    yield Comparison(mayfly, peer, at_most=2.5)
    mayfly, peer = take_turns(200, edit, bubblewrap)
    yield Comparison(mayfly, peer, at_most=8)

    srt = peers.srt(bench)
    others = (Contender("srt starting true", lambda: bench.run(repository, *srt, "true")),
              peers.podman(bench))
    take_turns(1, *others)
    mayfly, by_srt, by_podman = take_turns(20, dataclasses.replace(nothing, repeats=5), *others)
    yield Comparison(by_srt, mayfly, at_least=25)
    yield Comparison(by_podman, mayfly, at_least=10)
