"""what the secrets gate misses, and its false alarms on the Linux kernel's tree"""

import collections
import json
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.made_up_tokens import DISGUISED, PLAIN, tokens
from benchmarks.measure import Comparison, Contender, take_turns
from benchmarks.scratch import PROJECT, Bench

INSTALL = [["kernel-repo"]]

ROUNDS = 20
BATCH = 90  # A gate lists 200 findings, and one file can have two.
SPEC = '[artifacts]\nmax_size = "1G"\n[budget]\ndisk = "20G"\nmemory = "4G"\n'


def run_task(bench: Bench, repository: Path, source: Path, script: str) -> Any:
    """The record of a task that has `source` as $0, whatever its verdict."""
    spec = bench.directory / "spec.toml"
    spec.write_text(SPEC)
    result = subprocess.run(
        [bench.mayfly, "run", "--json", "-f", spec, "--mount", source, "--", "sh", "-ec", script,
         source], cwd=repository, env=bench.environment, stdin=subprocess.DEVNULL,
        capture_output=True)
    task = json.loads(result.stdout)
    if task.get("exit_code") != 0 or gate(task, "secrets")["status"] not in ("passed", "failed"):
        raise SystemExit(f"bench: the gates did not run: {str(task)[:2000]}")
    return task


def gate(task: Any, name: str) -> Any:
    return next(one for one in task["gates"] if one["name"] == name)


def count_misses(bench: Bench, repository: Path) -> None:
    chance = random.Random(1)
    for place, surround in {**PLAIN, **DISGUISED}.items():
        cases = [case for _ in range(ROUNDS) for case in tokens(chance).items()]
        missed: collections.Counter[str] = collections.Counter()
        for start in range(0, len(cases), BATCH):
            batch = cases[start:start + BATCH]
            folder = Path(tempfile.mkdtemp(dir=bench.directory))
            for number, (_, token) in enumerate(batch):
                (folder / str(number)).write_bytes(surround(token))
            task = run_task(bench, repository, folder, 'cp "$0"/* .')
            found = {finding["path"] for finding in gate(task, "secrets")["findings"]}
            missed.update(kind for number, (kind, _) in enumerate(batch)
                          if str(number) not in found)
        kinds = f"{len(missed)} kinds" if len(missed) > 12 else ", ".join(missed)
        print(f"{missed.total():5} of {len(cases)} missed  {place}  {kinds}".rstrip(), flush=True)


def count_false_alarms(bench: Bench, repository: Path, kernel: Path) -> None:
    # Under another name, the kernel's ignore rules leave nothing out.
    task = run_task(bench, repository, kernel,
                    'tar -C "$0" --exclude=./.git -c . | tar -x --no-same-owner;'
                    "find . -name .gitignore -exec mv {} {}.txt ';'")
    print(f"{len(task['changes'])} files of the kernel, as new")
    for name in ("secrets", "format"):
        findings = gate(task, name)["findings"]
        print(f"{len(findings):5} findings of the {name} gate", flush=True)
        for finding in findings:
            print(f"      {finding['path']}:{finding['line']} {finding['message']}")


def compare_speed(bench: Bench, repository: Path, kernel: Path) -> Comparison:
    text = bench.directory / "text"
    text.mkdir()
    bench.run(kernel, "sh", "-c", f"find drivers -name '*.c' | xargs cat | head -c 256M > {text}/a")
    inspected, passed_over = take_turns(
        3,
        Contender("a task with 256 MiB of C as an artifact",
                  lambda: run_task(bench, repository, text, 'cp "$0/a" "$MAYFLY_OUT"')),
        Contender("the same, left in its home",
                  lambda: run_task(bench, repository, text, 'cp "$0/a" ~')))
    return Comparison(inspected, passed_over)


def run(bench: Bench) -> Iterator[Comparison]:
    repository = bench.small_repository()
    kernel = Path(subprocess.check_output([PROJECT / "scripts/kernel-repo"], text=True).strip())
    count_misses(bench, repository)
    count_false_alarms(bench, repository, kernel)
    yield compare_speed(bench, repository, kernel)
