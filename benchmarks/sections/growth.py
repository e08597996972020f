"""a task with ten times the work: Mayfly's time, and its supervisor's peak memory"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import processes
from benchmarks.measure import Amount, Comparison, Contender, take_turns
from benchmarks.scratch import Bench

SPEC = 'artifacts.max_size = "200M"\nbudget.output = "1G"\n'

# The usual amount, and a script that makes {} of it.
WORK = {
    "changed files": (500, "mkdir new; cd new; seq {} | split -l 1 -a 4"),
    "megabytes in a file": (5, "seq 20000000 | head -c {}000000 > new"),
    "megabytes of log": (10, "seq 20000000 | head -c {}000000"),
    "journal entries": (1000, "curl -s 'http://api.test/[1-{}]' || :"),
}
RULE = '[[network.allow]]\nhost = "api.test"\naccess = "read"\nto = "127.0.0.1:1"\n'


def contender(bench: Bench, repository: Path, name: str, script: str,
              peaks: list[int]) -> Contender:
    def action() -> None:
        with subprocess.Popen(
                [bench.mayfly, "run", "--json", "-f", bench.directory / "spec.toml", "--", "sh",
                 "-ec", script], cwd=repository, env=bench.environment, stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL) as process:
            while True:
                peaks.append(processes.kilobytes(Path(f"/proc/{process.pid}"), "status", "VmHWM"))
                try:
                    process.wait(0.005)
                    break
                except subprocess.TimeoutExpired:
                    continue
        if process.returncode != 0:
            sys.exit(f"bench: the task with {name} exited with {process.returncode}")
    return Contender(name, action)


def run(bench: Bench) -> Iterator[Amount | Comparison]:
    repository = bench.small_repository()
    (bench.directory / "spec.toml").write_text(SPEC + RULE)
    bench.task(repository, "unchanged", "true")
    for what, (usual, script) in WORK.items():
        peaks: dict[int, list[int]] = {10 * usual: [], usual: []}
        much, little = take_turns(3, *(
            contender(bench, repository, f"{amount} {what}", script.format(amount), peaks[amount])
            for amount in peaks))
        yield Comparison(much, little, at_most=10)
        yield Amount(f"the peak memory of {max(peaks[usual]) / 1000:.1f} MB",
                     max(peaks[10 * usual]) / max(peaks[usual]), "x", 10)
