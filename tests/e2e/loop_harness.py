"""A model that asks for a list of commands, and a small agent that runs them."""

import json
from types import SimpleNamespace

from harness import ended, write
from model_server import anthropic_events, objects_in, openai_events, serial

KEY = "made-up-provider-key-5f3a9c1e7b"
WARNING = "Mayfly, which supervises this task"
FIX = "echo 'echo fixed' > src/app.sh"

PRESET = """
title = "Plain"
program = "plain"
headless = []
interactive = []
env = { MODEL_URL = "{base_url}" }

[[login]]
variables = ["ANTHROPIC_API_KEY"]
url = "https://api.test"
paths = ["/v1/messages"]
"""

AGENT = """#!/usr/bin/python3
import json, os, subprocess, urllib.request

messages = [{"role": "user", "content": "Mend the app."}]
while True:
    body = {"model": "small", "stream": True, "messages": messages, "tools": [{"name": "Bash"}]}
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "content-type": "application/json"}
    reply = urllib.request.urlopen(urllib.request.Request(
        os.environ["MODEL_URL"] + "/v1/messages", json.dumps(body).encode(), headers))
    events = [json.loads(line[5:]) for line in reply if line.startswith(b"data:")]
    call = events[1]["content_block"]
    if call["type"] != "tool_use":
        break
    call["input"] = json.loads(events[2]["delta"]["partial_json"])
    ran = subprocess.run(["sh", "-c", call["input"]["command"]], text=True,
                         stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": ran.stdout,
              "is_error": ran.returncode != 0}
    messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
"""


def model_asking_for(commands, heeds):
    """A route that asks for each command in turn. If it `heeds` a warning, it mends the app."""
    def answer(web):
        request = json.loads(web.body)
        parts = list(objects_in(request))
        done = sum(part.get("type") == "tool_result" or str(part.get("type")).endswith("_output")
                   for part in parts)
        if heeds and WARNING in web.body.decode() and FIX not in commands:
            commands[done:] = [FIX]
        names = {part.get("name") for part in parts if isinstance(part.get("name"), str)}
        tool = next((name for name in ("Bash", "exec_command", "exec") if name in names), None)
        namespace = next((part["name"] for part in parts if part.get("type") == "namespace"
                          and any(one["name"] == tool for one in part["tools"])), None)
        step = SimpleNamespace(id=next(serial), tool=tool, namespace=namespace, text="Done.",
                               command=commands[done] if tool and done < len(commands) else None)
        events = anthropic_events if "/messages" in web.path else openai_events
        web.reply("".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **event})}\n\n"
                          for kind, event in events(request, step)),
                  Content_Type="text/event-stream")

    return answer


class LoopHarness:
    def __init__(self, user, repo, outside):
        self.user, self.repo, self.outside = user, repo, outside
        write(user.config.parent / "agents/plain.toml", PRESET)
        write(user.home / ".local/bin/plain", AGENT, 0o755)
        user.env |= {"PATH": f"{user.home}/.local/bin:{user.env['PATH']}",
                     "ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY}

    def arguments(self, commands, spec="", agent="plain", heeds=False):
        self.server = self.outside.serve(v1=model_asking_for(list(commands), heeds))
        return "--agent", agent, *self.user.spec(
            f'agent.base_url = "http://{self.server.to}"\n{spec}')

    def run(self, commands, **options):
        return ended(self.repo.mayfly("run", "--json", *self.arguments(commands, **options),
                                      "Mend the app.", status=None, timeout=300))

    def first_warned_call(self):
        return [WARNING in request.body.decode() for request in self.server.requests].index(True)


def warnings_of(task):
    return [warning["code"] for warning in task["warnings"]]


def rounds(count, *commands):
    return [command.replace("@", str(n)) for n in range(count) for command in commands]
