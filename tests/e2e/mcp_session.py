"""A bare client of `mayfly mcp`, which holds every result to its tool's output schema."""

import itertools
import json

import jsonschema

from harness import read_line


class Session:
    def __init__(self, place, *flags):
        self.process = place.start(place.user.executable, "mcp", *flags, bufsize=0)
        self.ids = itertools.count(1)
        self.names, self.answers, self.notifications = {}, {}, []
        self.wait(self.send("initialize", protocolVersion="2025-11-25", capabilities={}))
        listed = self.wait(self.send("tools/list"))["result"]["tools"]
        self.tools = {tool["name"]: tool for tool in listed}

    def write(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def send(self, method, **params):
        self.write(id=(number := next(self.ids)), method=method, params=params)
        return number

    def wait(self, number):
        while number not in self.answers:
            line = read_line(self.process.stdout)
            assert line, self.process.stderr.read()
            message = json.loads(line)
            if "id" in message:
                self.answers[message["id"]] = message
            else:
                self.notifications.append(message["params"])
        return self.answers[number]

    def begin(self, tool, bench=None, /, **arguments):
        name = tool if tool in self.tools else f"workbench_{tool}"
        arguments |= {"workbench_id": bench} if bench else {}
        number = self.send("tools/call", name=name, arguments=arguments,
                           _meta={"progressToken": tool})
        self.names[number] = name
        return number

    def end(self, number):
        """The structured result, or the document of the error."""
        result = self.wait(number)["result"]
        document = json.loads(result["content"][0]["text"])
        if "error" in document:
            assert result["isError"] and "structuredContent" not in result
        else:
            assert result["structuredContent"] == document
            jsonschema.validate(document, self.tools[self.names[number]]["outputSchema"])
        return document

    def call(self, *tool, **arguments):
        document = self.end(self.begin(*tool, **arguments))
        assert "error" not in document, document
        return document

    def refusal(self, *tool, **arguments):
        return self.end(self.begin(*tool, **arguments))["error"]

    def create(self, **arguments):
        return self.call("create", **arguments)["workbench_id"]

    def cancel(self, number):
        self.write(method="notifications/cancelled", params={"requestId": number})
