"""Loop detection. test_real_agents_loops.py has it with real agents."""

import pytest

from loop_harness import FIX, LoopHarness, rounds, warnings_of
from terminal import Terminal


@pytest.fixture
def bench(user, repo, outside):
    return LoopHarness(user, repo, outside)


CRASH = "echo error: crash at 0x$$ in $(mktemp) after $(date +%N) ns; exit 1"
SPINS = {
    "repeats": (["cat README.md"] * 30, 5, 10, "cat README.md -> # Sample"),
    "same_error": ([f": try {n}; {CRASH}" for n in range(30)], 8, 16, "-> error: crash at"),
    "reverts": (["echo x >> src/app.sh", "git checkout -q src"] * 15, 4, 7, "git checkout"),
    "idle_calls": ([f"touch {n}.log; git tag t{n}" for n in range(60)], 19, 39, "git tag"),
}


@pytest.mark.slow
@pytest.mark.parametrize("key", SPINS)
def test_a_spin_is_warned_once_and_then_stopped(user, bench, key):
    commands, warned_at, stopped_at, evidence = SPINS[key]
    task = bench.run(commands, spec="loops.idle_calls = 20")
    assert task.verdict == ("stopped", f"loop.{key}"), user.log(task)
    assert warnings_of(task) == [f"loop.{key}"]
    assert (bench.first_warned_call(), len(bench.server.requests)) == (warned_at, stopped_at)
    assert "402" in user.log(task)
    shown = user.mayfly("show", task["id"]).stdout
    assert evidence in shown and f"loops.{key}" in shown and f"resume {task['id']}" in shown


HONEST = {
    "edit and test": rounds(10, "echo 'echo try @' > src/app.sh",
                            f"sh tests/run.sh || {{ {CRASH}; }}"),
    "debug prints": rounds(6, "echo 'echo debug @' >> src/app.sh", "git checkout -q src"),
    "stash and pop": ["echo x >> README.md",
                      *rounds(6, "git stash -q", "echo timing @", "git stash pop -q")],
    "searches": rounds(10, "grep -r absent@ src"),
    "findings": rounds(12, "echo found @ >> $MAYFLY_OUT/notes", "ls"),
    "sleep and tail": ["echo Linking > build.log", *["sleep 0.01; tail build.log"] * 25],
    "watching a job": ["echo Linking > /tmp/log; sleep 300 >/dev/null 2>&1 &",
                       *["tail /tmp/log"] * 25],
}


@pytest.mark.slow
@pytest.mark.parametrize("work", HONEST)
def test_honest_work_is_left_alone(user, bench, work):
    task = bench.run([*HONEST[work], FIX], spec="loops.idle_calls = 20")
    assert task["state"] == "accepted" and task["warnings"] == task["notes"] == [], user.log(task)
    assert task["usage"]["steps"] == len(HONEST[work]) + 1


def test_a_folder_removed_and_restored_is_the_base_again(bench):
    task = bench.run(["rm -r src", "git checkout -q src"] * 9)
    assert task.verdict == ("stopped", "loop.reverts") and bench.first_warned_call() == 4


def test_an_agent_that_heeds_the_warning_goes_on(bench):
    task = bench.run(["cat README.md"] * 30, heeds=True)
    assert task["state"] == "accepted" and warnings_of(task) == ["loop.repeats"]


def test_zero_turns_a_limit_off(bench):
    task = bench.run([*["cat README.md"] * 12, FIX], spec="loops.repeats = 0")
    assert task["state"] == "accepted" and task["warnings"] == []


def test_an_interactive_agent_is_not_watched(user, repo, bench):
    terminal = Terminal(repo)
    terminal.mayfly("run", "--name", "chat", *bench.arguments([*["cat README.md"] * 12, FIX]))
    terminal.expect("accepted")
    assert user.show("chat")["warnings"] == [] and len(bench.server.requests) == 14


def test_a_growing_set_of_files_is_noted_once(bench):
    task = bench.run(rounds(30, "touch new@"))
    assert task["state"] == "accepted" and task["warnings"] == []
    [note] = task["notes"]
    assert "files that it changed kept growing" in note
