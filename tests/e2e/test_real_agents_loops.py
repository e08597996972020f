"""Loop detection with real agents, which wrap each result in their own ids and timings."""

import os

import pytest

from loop_harness import FIX, LoopHarness, rounds, warnings_of


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_real_agent_may_wait_but_not_spin(user, repo, outside, agent):
    bench = LoopHarness(user, repo, outside)
    user.env["PATH"] = f"{os.environ['E2E_AGENTS']}/bin:{user.env['PATH']}"
    honest = ["sleep 0.01; cat README.md"] * 5 + rounds(3, "grep -r absent@ src")
    task = bench.run([*honest, FIX, *["echo passed in 0.$$s"] * 20], agent=agent,
                     spec="loops.repeats = 2\nloops.same_error = 2")
    assert task.verdict == ("stopped", "loop.repeats"), user.log(task)
    assert warnings_of(task) == ["loop.repeats"] and task.changes == {"src/app.sh": "modified"}
    assert bench.first_warned_call() > len(honest)
    assert "-> passed in" in task["reason"]["evidence"][0]
