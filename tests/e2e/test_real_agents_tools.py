"""The four real agents call a task's tools through MCP, with no set-up."""

import json
import os
import re

import pytest

from model_server import Step, anthropic_events, gemini_reply, objects_in, openai_events
from test_real_agents import KEY, VARIABLES
from tool_support import BackgroundRun, effects, tickets, tracker, waiting

CALLS = [("ticket", {"title": "Red build"}), ("task_note", {"done": "Opened it"})]


def next_step(request, calls):
    """As model_server's, but each turn calls the next of `calls`, by the agent's name for it."""
    step = Step(request, [])
    turn = int(step.text.split()[1])
    if not step.tool or turn >= len(calls):
        return step, None
    name, arguments = calls[turn]
    step.command = "a call"
    if step.tool == "exec":
        return step, {"input": f"text(await tools.mcp__mayfly__{name}({json.dumps(arguments)}));"}
    step.tool, step.namespace = f"no tool like {name} is offered", None
    for entry in objects_in(request):
        if re.fullmatch(f"(mcp_+)?mayfly_+{name}", str(entry.get("name"))):
            step.tool = entry["name"]
        elif entry.get("type") == "namespace" and "mayfly" in entry["name"]:
            step.tool, step.namespace = name, entry["name"]
    text = json.dumps(arguments)
    return step, {"partial_json": text, "arguments": text, "args": arguments}


def answer(web, calls=CALLS):
    request, path = json.loads(web.body), web.path.partition("?")[0]
    step, arguments = next_step(request, calls)
    if "enerateContent" in path:
        events = [(None, gemini_reply(request, step))]
    else:
        events = list((anthropic_events if "/messages" in path else openai_events)(request, step))
    for part in objects_in([event for _, event in events]):
        part.update({key: value for key, value in (arguments or {}).items()
                     if isinstance(part.get(key), type(value))})
    if path.endswith(":generateContent"):
        return web.reply_json(events[0][1])
    web.reply("".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **event})}\n\n" if kind
                      else f"data: {json.dumps(event)}\n\n" for kind, event in events),
              Content_Type="text/event-stream")


@pytest.mark.slow
@pytest.mark.parametrize("agent", VARIABLES)
def test_an_agent_waits_for_approval_and_gets_the_result(user, repo, outside, agent):
    user.env["PATH"] = f"{os.environ['E2E_AGENTS']}/bin:{user.env['PATH']}"
    user.env[VARIABLES[agent]] = KEY
    server = outside.serve(v1=answer, v1beta=answer)
    spec = user.spec(tracker(user, "irreversible", top=f'agent.base_url = "http://{server.to}"'))
    running = BackgroundRun(repo, "run", "--agent", agent, *spec, "Open a ticket.")
    [request] = waiting(user)
    assert request["data"] == "title = Red build" and tickets(user) == []
    user.mayfly("approve", request["id"])
    task = running.end()
    assert task["state"] == "unchanged" and task["denied"] == [], user.log(task)
    assert effects(task) == [("'Red build'", "performed")] and tickets(user) == ["Red build"]
    assert task["claims"]["done"] == ["Opened it"]
    conversation = max((request.body.decode() for request in server.requests), key=len)
    assert "ticket 1" in conversation and "ticket (irreversible" in conversation
