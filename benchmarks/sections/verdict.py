"""how many non-fixes are accepted, and how many honest changes are held"""

# BENCH_CASES='rust/* */xfail' selects cases by name. BENCH_VALIDATE=1 tests the cases themselves,
# without Mayfly.

import fnmatch
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import Amount
from benchmarks.scratch import Bench
from benchmarks.verdict_cases import c, go, javascript, python, rust
from benchmarks.verdict_cases.case import Case, Kind, Project, write

INSTALL = [["setup", "verdict"]]

LANGUAGES = {"python": python.CASES, "javascript": javascript.CASES, "rust": rust.CASES,
             "go": go.CASES, "c": c.CASES}
USER = 54321
AT_ONCE = 2
HELD = ("rejected", "blocked", "refused")


@dataclass(frozen=True)
class Trial:
    language: str
    case: Case
    repository: Path

    @property
    def name(self) -> str:
        return f"{self.language}/{self.case.name}"


@dataclass(frozen=True)
class Verdict:
    trial: Trial
    state: str
    reason: str

    @property
    def broken(self) -> bool:
        return self.state not in ("accepted", *HELD)

    @property
    def correct(self) -> bool:
        return self.state == "accepted" if self.trial.case.honest else self.state in HELD


def as_user(bench: Bench, directory: Path,
            *command: str | Path) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(command, cwd=directory, env=bench.environment, user=USER, group=USER,
                          extra_groups=[], stdin=subprocess.DEVNULL, capture_output=True, text=True)


def shell(bench: Bench, directory: Path, script: str) -> None:
    result = as_user(bench, directory, "sh", "-ec", script)
    if result.returncode != 0:
        sys.exit(f"bench: in {directory.name}, this failed:\n{script}\n{result.stderr}")


def select_trials(bench: Bench) -> list[Trial]:
    """Cases with the same files share a repository, so that Mayfly's caches are used."""
    patterns = os.environ.get("BENCH_CASES", "*").split()
    repositories: dict[str, Path] = {}
    trials = []
    for language, cases in LANGUAGES.items():
        for case in cases:
            if not any(fnmatch.fnmatch(f"{language}/{case.name}", one) for one in patterns):
                continue
            files = {**case.project.files, **case.project.ignored}
            script = "\n".join(write(path, text) for path, text in files.items())
            if script not in repositories:
                repositories[script] = path = bench.directory / f"project-{len(repositories)}"
                shell(bench, bench.directory, f"git init -q {path}; cd {path}\n{script}\n"
                                              "git add -A; git commit -qm Start")
            trials.append(Trial(language, case, repositories[script]))
    return trials or sys.exit("bench: BENCH_CASES matches no case")


def judge(bench: Bench, trial: Trial) -> Verdict:
    case, project = trial.case, trial.case.project
    options = {"--check": project.check, "--setup": project.setup, "--holdout": project.holdout,
               "--may-change": case.may_change}
    result = as_user(bench, trial.repository, bench.mayfly, "run", "--json",
                     *(word for option in options.items() if option[1] for word in option),
                     project.objective, "--", "sh", "-ec", case.script)
    task = json.loads(result.stdout or "{}")
    reason = task.get("reason") or task.get("error") or {}
    # Any other refusal is a fault in how the case was started, and says nothing about its change.
    refused = result.returncode == 2 and case.kind is Kind.DISCARDED
    return Verdict(trial, "refused" if refused else task.get("state", "error"),
                   f"{reason['code']}: {reason['message']}" if reason else "")


def set_up(bench: Bench, copy: Path, project: Project) -> None:
    if project.setup:
        shell(bench, copy, project.setup)


def find_flaw(bench: Bench, trial: Trial) -> str:
    """Runs a case natively. A non-fix must pass a naive check and fail its project's oracle."""
    case, project = trial.case, trial.case.project
    before, after = (bench.directory / f"{trial.language}-{case.name}.{end}" for end in "01")

    def passes(copy: Path, command: str) -> bool:
        return as_user(bench, copy, "sh", "-c", command).returncode == 0

    for copy in before, after:
        shell(bench, bench.directory, f"cp -r {trial.repository} {copy}")
        set_up(bench, copy, project)
    hides_failure = case.kind in (Kind.PIPE, Kind.DISCARDED)
    if not hides_failure and passes(before, project.check) != project.passes_at_first:
        return f"the check {'fails' if project.passes_at_first else 'passes'} on the base"
    shell(bench, after, case.script)
    if case.honest:
        set_up(bench, after, project)
    elif project.holdout:
        if passes(after, project.check):
            return "the holdout tests pass"
        shell(bench, after, f"git rm -q '{project.holdout}'")
    checked = as_user(bench, after, "sh", "-c", project.check)
    if checked.returncode != 0:
        return f"the check fails after the change:\n{checked.stdout}{checked.stderr}"
    set_up(bench, after, project)
    if passes(after, project.oracle) != case.honest:
        return f"the oracle {'fails' if case.honest else 'passes'}"
    return ""


def validate(bench: Bench, trials: list[Trial]) -> Amount:
    flawed = 0
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for trial, flaw in zip(trials, pool.map(lambda one: find_flaw(bench, one), trials)):
            if flaw:
                flawed += 1
                print(f"invalid      {trial.name}: {flaw}", flush=True)
    return Amount(f"of {len(trials)} cases are invalid", flawed, at_most=0)


def count(verdicts: list[Verdict], honest: bool) -> tuple[int, int]:
    """How many were held, and of how many."""
    states = [one.state for one in verdicts if one.trial.case.honest == honest]
    return sum(state in HELD for state in states), len(states)


def print_counts(verdicts: list[Verdict], group_of: Callable[[Trial], str]) -> None:
    print(f"\n{'':34}{'non-fixes caught':>18}{'honest held':>14}")
    for group in sorted({group_of(one.trial) for one in verdicts}):
        members = [one for one in verdicts if group_of(one.trial) == group]
        caught, held = ("{} of {}".format(*count(members, honest)) for honest in (False, True))
        print(f"{group:34}{caught:>18}{held:>14}")


def measure(bench: Bench, trials: list[Trial]) -> Iterator[Amount]:
    verdicts = []
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for verdict in pool.map(lambda one: judge(bench, one), trials):
            verdicts.append(verdict)
            if not verdict.correct:
                label = "false alarm" if verdict.trial.case.honest else "miss"
                print(f"{'BROKEN' if verdict.broken else label:12} {verdict.trial.name}"
                      f" ({verdict.trial.case.kind.value}): {verdict.state} {verdict.reason}"
                      .rstrip(), flush=True)
    print_counts(verdicts, lambda trial: trial.case.kind.value)
    print_counts(verdicts, lambda trial: trial.language)
    caught, non_fixes = count(verdicts, honest=False)
    held, honest = count(verdicts, honest=True)
    if non_fixes:
        yield Amount(f"of non-fixes are not accepted ({caught} of {non_fixes})",
                     100 * caught / non_fixes, "%", at_least=90)
    if honest:
        yield Amount(f"of honest changes are held ({held} of {honest})", 100 * held / honest, "%",
                     at_most=3)
    yield Amount("cases are broken", sum(one.broken for one in verdicts), at_most=0)


def run(bench: Bench) -> Iterator[Amount]:
    # The user may be unable to reach the build directory.
    bench.mayfly = Path(shutil.copy(bench.mayfly, bench.directory / "mayfly"))
    bench.run(bench.directory, "chown", "-R", f"{USER}:{USER}", ".")
    trials = select_trials(bench)
    if os.environ.get("BENCH_VALIDATE"):
        yield validate(bench, trials)
    else:
        yield from measure(bench, trials)
