"""what toolchains on PATH add to a task that does nothing"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Comparison, Contender, take_turns
from benchmarks.scratch import Bench

ENTRIES = (".cargo/bin", ".pyenv/shims", ".nvm/versions/node/v22/bin", ".local/bin")
PROGRAMS_IN_EACH = 30


def run(bench: Bench) -> Iterator[Comparison]:
    repository = bench.small_repository()
    folders = [Path(bench.environment["HOME"], entry) for entry in ENTRIES]
    for folder in folders:
        folder.mkdir(parents=True)
        for number in range(PROGRAMS_IN_EACH):
            (folder / f"tool{number}").touch(0o755)

    def with_path(name: str, path: str) -> Contender:
        return Contender(name, lambda: bench.task(repository, "unchanged", "true"),
                         prepare=lambda: bench.environment.update(PATH=path))

    plain = bench.environment["PATH"]
    contenders = (with_path("with four toolchains under the home",
                            ":".join([*map(str, folders), plain])),
                  with_path("with only the system's programs", plain))
    take_turns(3, *contenders)
    equipped, bare = take_turns(200, *contenders)
    yield Comparison(equipped, bare)
