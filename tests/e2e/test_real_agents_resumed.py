"""Real agents run out of tokens, and go on in the same conversation."""

import pytest

from harness import ended
from model_server import TOKENS_IN, TOKENS_OUT
from test_real_agents import FIX, KEY, VARIABLES, assert_metered, holds_key, model, run

__all__ = ["model"]

FIRST = "echo once >> count; mayfly task note --next 'Mend the zebra'; echo first-step-output"


@pytest.mark.slow
@pytest.mark.parametrize("agent", VARIABLES)
def test_out_of_tokens_and_resumed_with_more(user, repo, model, agent):
    server = model(FIRST, FIX)
    # Gemini CLI and opencode make a call of their own before the conversation's first.
    calls = 2 if agent in ("gemini", "opencode") else 1
    task = run(repo, server, agent, "--budget", f"tokens={calls * (TOKENS_IN + TOKENS_OUT)}")
    assert task.verdict == ("stopped", "budget.tokens"), user.log(task)
    assert task.changes == {"count": "added"} and task["claims"]["next"] == "Mend the zebra"
    assert holds_key(user.store) == []

    keys = {VARIABLES[agent]: KEY}
    assert user.refusal("resume", task["id"], status=3, env=keys)["code"] == "budget.tokens"
    asked = len(server.requests)
    again = ended(user.mayfly("resume", "--json", task["id"], "--budget", "tokens=1M", status=None,
                              timeout=300, env=keys))
    assert again["state"] == "accepted", user.log(again)
    assert again["agent"]["session"] == task["agent"]["session"] is not None
    assert repo.read(again["branch"], "count") == "once\n"
    assert_metered(again, server, steps=2)

    first_after = next(body for request in server.requests[asked:]
                       if "first-step-output" in (body := request.body.decode()))
    told_anew = first_after.partition("a person has resumed it")[2]
    assert "Never rename the app." in told_anew and "Mend the zebra" in told_anew


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_delivered_followed_up_and_landed_in_one_conversation(user, repo, model, agent):
    server = model(f"{FIX}; echo first-step-output", "echo theirs > more",
                   "sed -i '/^[<|=>]/d' more")
    task = run(repo, server, agent)
    assert task["state"] == "accepted", user.log(task)
    asked = len(server.requests)
    again = ended(user.mayfly("resume", "--json", task["id"], "Also add more.", status=None,
                              timeout=300, env={VARIABLES[agent]: KEY}))
    assert again.changes == {"more": "added"}, user.log(again)
    assert repo.git("rev-parse", task["branch"] + "^") == task["commit"]
    assert again["agent"]["session"] == task["agent"]["session"] is not None
    assert any(b"first-step-output" in request.body and b"Also add more." in request.body
               for request in server.requests[asked:])

    repo.commit({"more": "mine\n"})
    repo.mayfly("land", task["id"], timeout=300, env={VARIABLES[agent]: KEY})
    assert repo.read("HEAD", "more") == "mine\ntheirs\n"
