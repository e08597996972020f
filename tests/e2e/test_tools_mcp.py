"""The tools of an MCP server outside, and `mayfly task mcp` inside."""

import json
from pathlib import Path

import pytest

from harness import eventually, read_line
from tool_support import answers, call, tickets, tracker, waiting

PEER = Path(__file__).with_name("mcp_peer.py")
STATELESS = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}}


def peer(*options):
    server = json.dumps(["python3", str(PEER), *options])
    names = {"add": "issues.add", "fail": "fail", "crash": "crash", "gone": "gone"}
    return "".join(f'[[tool]]\nname = "{name}"\nmcp_name = "{at_server}"\n'
                   f'class = "reversible"\nmcp = {server}\n' for name, at_server in names.items())


def heard(user):
    return (user / "heard").read_text().split() if (user / "heard").exists() else []


@pytest.mark.parametrize("era", ["handshake", "stateless"])
def test_only_the_named_tools_of_a_server_exist(user, repo, era):
    repo.inside("mayfly task tools", spec=peer(era))
    assert heard(user) == []
    output = repo.inside(call("add count=2 label=7 'tags=[\"a\"]'", "drop_all", "gone", "fail",
                              "crash", "add count=3"), spec=peer(era))
    assert answers(output) == ["succeeded", "tool.not_found", "tool.unavailable", "failed",
                               "tool.unknown", "succeeded"]
    assert json.loads(json.loads(output.splitlines()[0])["output"]) == {
        "count": 2, "label": "7", "tags": ["a"]}
    assert heard(user) == ["started", "issues.add", "fail", "crash", "started", "issues.add"]


class Client:
    """Talks to `mayfly task mcp` as a task's command."""

    def __init__(self, repo, spec):
        self.process = repo.start(repo.user.executable, "run", *repo.user.spec(spec),
                                  "--name", "job", "--", "mayfly", "task", "mcp", bufsize=0)

    def send(self, method, params, number=None):
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        self.process.stdin.write(json.dumps(message | ({"id": number} if number else {})).encode()
                                 + b"\n")

    def read(self):
        return json.loads(read_line(self.process.stdout))

    def ask(self, method, **params):
        self.send(method, params, "now")
        reply = self.read()
        assert reply["id"] == "now"
        return reply.get("result", reply.get("error"))


def test_the_server_inside_offers_the_tools_and_the_verbs(user, repo):
    client = Client(repo, tracker(user, "reversible") + peer())
    assert client.ask("initialize", protocolVersion="2025-03-26")["protocolVersion"] == "2025-03-26"
    client.send("notifications/initialized", {})
    tools = {tool["name"]: tool["inputSchema"] for tool in client.ask("tools/list")["tools"]}
    assert {"ticket", "task_status", "task_note", "task_checkpoint", "task_blocked"} < set(tools)
    assert tools["ticket"]["required"] == ["title"] and "drop_all" not in tools
    assert tools["add"]["properties"]["count"] == {"type": "integer"}

    def reply(name, **arguments):
        result = client.ask("tools/call", name=name, arguments=arguments)
        return result["isError"], result["content"][0]["text"]
    assert reply("ticket", title="a") == (False, "ticket 1\n")
    assert reply("ticket", title="a", idempotency_key="again") == (False, "ticket 2\n")
    assert reply("ticket", title="bad")[0] and reply("ticket")[0]
    assert reply("add", count=1, tags=["x"]) == (False, '{"count": 1, "tags": ["x"]}\n')
    assert not reply("task_note", next="Rest")[0] and "Rest" in reply("task_status")[1]
    assert client.ask("tools/call", name="drop_all")["code"] == -32602
    assert client.ask("resources/list")["code"] == -32601

    assert "2026-07-28" in client.ask("server/discover", **STATELESS)["supportedVersions"]
    assert client.ask("tools/list", **STATELESS)["resultType"] == "complete"
    assert client.ask("ping", _meta=dict.fromkeys(STATELESS["_meta"], "2999"))["code"] == -32022
    for junk in (b"{", b"[" * 100000 + b"]" * 100000, b"7"):
        client.process.stdin.write(junk + b"\n")
        assert client.read()["error"]["code"] in (-32700, -32600)
    client.process.stdin.close()
    assert user.wait("job")["state"] == "unchanged"


def test_a_call_that_waits_holds_up_no_other_and_can_be_cancelled(user, repo):
    client = Client(repo, tracker(user, "irreversible"))
    for number, title in ((1, "kept"), (2, "cancelled")):
        client.send("tools/call", {"name": "ticket", "arguments": {"title": title}}, number)
    waiting(user, 2)
    assert client.ask("ping") == {}
    client.send("notifications/cancelled", {"requestId": 2})
    user.mayfly("approve", waiting(user, 1)[0]["id"])
    assert client.read()["id"] == 1 and eventually(lambda: tickets(user)) == ["kept"]
