"""The official client library and Claude Code each deliver a branch through `mayfly mcp`."""

import json
import os
import re
from pathlib import Path

import pytest

from harness import PROJECT
from test_real_agents import KEY
from test_real_agents_tools import answer


@pytest.fixture
def project(user, repo):
    user.env["PATH"] = ":".join(
        [f"{os.environ['E2E_AGENTS']}/bin", os.path.dirname(user.executable), user.env["PATH"]])
    repo.commit({"mayfly.toml": 'check = "echo it prints $(sh src/app.sh); sh tests/run.sh"'})
    yield repo
    user.mayfly("halt")


@pytest.mark.parametrize("era, version", [("legacy", "2025-11-25"), ("2026-07-28", "2026-07-28")])
def test_the_official_client(project, era, version):
    seen = json.loads(project.call("node", Path(__file__).with_name("official_mcp_client.mjs"),
                                   os.environ["E2E_MCP_CLIENT"], era, "mayfly", "mcp").stdout)
    assert seen["version"] == version and "running the command" in seen["progress"]
    assert seen["widened"]["error"]["code"] == "spec.widens"
    assert seen["slow"] == "cancelled" and seen["gone"]["exit_code"] == 0
    assert "it prints nearly" in seen["rejected"]["checks"][0]["output"]
    assert seen["read"]["content"] == "echo fixed\n" and seen["tested"]["exit_code"] == 0
    assert "-echo broken\n+echo fixed\n" in seen["diff"]["patch"]
    assert seen["finished"]["branch"] == "mayfly/fix"
    assert project.read("mayfly/fix", "src/app.sh") == "echo fixed\n"


def fixing_model(web):
    """Takes the workbench's id from the result of its first call."""
    told = re.search(r'workbench_id\\*": ?\\*"([a-z0-9]{8})\\', web.body.decode())
    bench = {"workbench_id": told and told[1]}
    return answer(web, [
        ("workbench_create", {"name": "fix", "objective": "Fix the app"}),
        ("workbench_edit", bench | {"path": "src/app.sh", "old_text": "broken",
                                    "new_text": "fixed"}),
        ("workbench_exec", bench | {"command": "sh tests/run.sh && echo $((6 * 7)) passed"}),
        ("workbench_finish", bench)])


def add_as_the_manual_says(project, agent):
    [line] = re.findall(f"`({agent} mcp add .*?)`", (PROJECT / "docs/reference/mcp.md").read_text())
    project.sh(line)


def test_claude_code(user, project, outside):
    server = outside.serve(v1=fixing_model)
    user.env |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": f"http://{server.to}",
                 "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                 "ENABLE_TOOL_SEARCH": "false"}  # The script does not look tools up.
    add_as_the_manual_says(project, "claude")
    project.call("claude", "--print", "--allowedTools=mcp__mayfly", "Fix the app.")
    conversation = max((request.body.decode() for request in server.requests), key=len)
    assert "42 passed" in conversation and "is on the branch mayfly/fix" in conversation
    assert project.read("mayfly/fix", "src/app.sh") == "echo fixed\n"
    assert project.git("status", "--short") == ""
