"""what a whole task costs when it does nothing"""

from collections.abc import Iterator

from benchmarks.measure import Comparison, Contender, take_turns
from benchmarks.scratch import Bench

BUBBLEWRAP = ("bwrap --unshare-all --unshare-user --die-with-parent --ro-bind /usr /usr"
              " --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64"
              " --proc /proc --dev /dev --tmpfs /tmp true").split()


def run(bench: Bench) -> Iterator[Comparison]:
    repository = bench.small_repository()
    contenders = (
        Contender("mayfly run -- true, warm", lambda: bench.task(repository, "unchanged", "true")),
        Contender("bubblewrap starting true with all namespaces",
                  lambda: bench.run(repository, *BUBBLEWRAP)),
    )
    take_turns(3, *contenders)
    mayfly, bubblewrap = take_turns(200, *contenders)
    yield Comparison(mayfly, bubblewrap, at_most=4)
