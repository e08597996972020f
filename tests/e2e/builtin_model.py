"""A scripted model for the built-in agent, behind Anthropic Messages and Chat Completions.

The script is a list of turns, each a call, a list of calls or a text. The model keeps no place: it
reads it from the id of the request's last call. It refuses a conversation that a provider would.
"""

import json
from itertools import groupby

from model_server import key_of

FINISH = ("finish", {"summary": "All is done."})


def shell(command, **more):
    return "shell", {"command": command, **more}


class ModelRequest:
    """A request, in either API."""

    def __init__(self, web):
        self.size = len(web.body)
        self.text = web.body.decode()
        request = json.loads(web.body)
        self.model = request["model"]
        self.is_anthropic = web.path.endswith("/v1/messages")
        self.tools = [tool.get("function", tool)["name"] for tool in request.get("tools", [])]
        self.calls, self.results, self.told, self.said = [], {}, [], []
        if self.is_anthropic:
            assert web.headers["anthropic-version"] and request["max_tokens"] > 0
            self.read_anthropic(request)
        else:
            assert web.path.endswith("/chat/completions")
            self.read_chat(request["messages"])
        assert self.calls == list(self.results)

    def read_anthropic(self, request):
        self.system = request["system"][0]["text"]
        # The API joins consecutive turns of one role.
        roles = [role for role, _ in groupby(message["role"] for message in request["messages"])]
        assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"]
        for message in request["messages"]:
            content = message["content"]
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            for block in blocks:
                if block["type"] == "tool_use":
                    self.calls.append(block["id"])
                elif block["type"] == "tool_result":
                    self.results[block["tool_use_id"]] = block["content"]
                else:
                    assert block["text"].strip()
                    (self.told if message["role"] == "user" else self.said).append(block["text"])

    def read_chat(self, messages):
        assert messages[0]["role"] == "system" and messages[-1]["role"] in ("user", "tool")
        self.system = messages[0]["content"]
        for message in messages[1:]:
            for call in message.get("tool_calls", []):
                assert isinstance(json.loads(call["function"]["arguments"]), dict)
                self.calls.append(call["id"])
            if message["role"] == "tool":
                self.results[message["tool_call_id"]] = message["content"]
            else:
                (self.told if message["role"] == "user" else self.said).append(message["content"])

    @property
    def place(self):
        return int(self.calls[-1].split("_")[1]) + 1 if self.calls else 0

    @property
    def last(self):
        return self.results[self.calls[-1]]

    def reply(self, turn):
        """The body that answers with `turn`."""
        text = turn if isinstance(turn, str) else ""
        calls = [] if text else turn if isinstance(turn, list) else [turn]
        calls = [(f"call_{self.place:016}_{index}", *call) for index, call in enumerate(calls)]
        if self.is_anthropic:
            content = [{"type": "tool_use", "id": id, "name": name, "input": arguments}
                       for id, name, arguments in calls] or [{"type": "text", "text": text}]
            return {"type": "message", "role": "assistant", "content": content,
                    "stop_reason": "tool_use" if calls else "end_turn",
                    "usage": {"input_tokens": 120, "output_tokens": 30}}
        message = {"role": "assistant", "content": text or None, "tool_calls": [
            {"id": id, "type": "function",
             "function": {"name": name, "arguments": json.dumps(arguments)}}
            for id, name, arguments in calls]}
        return {"choices": [{"message": message, "finish_reason": "stop"}],
                "usage": {"prompt_tokens": 120, "completion_tokens": 30}}


class Model:
    """A route for servers.Web. Past its script, it finishes."""

    def __init__(self, key, script):
        self.key = key
        self.script = script
        self.requests = []
        self.summary = json.dumps({"done": ["Some steps."], "learned": [], "open": [], "next": ""})
        # Given the web and the request. It may give another turn, or answer itself and give True.
        self.interfere = lambda web, asked: None

    def __call__(self, web):
        if key_of(web) != self.key:
            return web.reply_json({"error": {"message": "The key is wrong."}}, 401)
        try:
            asked = ModelRequest(web)
        except (AssertionError, LookupError, ValueError) as fault:
            return web.reply_json({"error": {"message": f"Malformed: {fault!r}"}}, 400)
        self.requests.append(asked)
        turn = self.interfere(web, asked)
        if turn is not True:
            usual = self.script[asked.place] if asked.place < len(self.script) else FINISH
            web.reply_json(asked.reply(turn or (usual if asked.tools else self.summary)))

    @property
    def summaries(self):
        return [asked for asked in self.requests if not asked.tools]

    def after(self, turn):
        """The first request that has the results of that turn of the script."""
        return next(asked for asked in self.requests if asked.place == turn + 1)
