"""Clients and logins that are known to break behind a gateway."""

import json
import types

import pytest

from harness import PROJECT, ended, read_line, snapshot, write
from servers import denials


def test_git_clones_over_ssh(user, repo, outside):
    remote = user.new_repo({"hello": "from the remote\n"}, name="remote")
    sshd = user.start("python3", "-Wignore", PROJECT / "tests/e2e/ssh_server.py")
    server = types.SimpleNamespace(to=f"127.0.0.1:{int(read_line(sshd.stdout))}")
    script = ("export GIT_SSH_COMMAND='ssh -o StrictHostKeyChecking=accept-new';"
              f"git clone -q git@api.test:{remote.path} /tmp/clone; cat /tmp/clone/hello")
    assert repo.inside(script, spec=outside.rule(server, port=22)) == "from the remote\n"
    assert denials(repo.run(script, spec=outside.rule(server))) == {("api.test:22", "port")}


def test_openssl_verifies_the_tasks_authority_strictly(repo, outside):
    script = """cd /tmp; openssl s_client -connect api.test:443 < /dev/null | openssl x509 > leaf
                openssl verify -x509_strict -purpose sslserver -verify_hostname api.test leaf
                openssl x509 -in leaf -noout -issuer -ext authorityKeyIdentifier,keyUsage"""
    output = repo.inside(script, spec=outside.rule(outside.serve(tls=True), access="read"))
    assert "leaf: OK" in output and "Test-CA" not in output
    assert "Authority Key Identifier" in output and "Key Usage" in output


@pytest.mark.parametrize("agent, key, login", [
    ("claude", "ANTHROPIC_API_KEY", ".claude/.credentials.json"),
    ("codex", "OPENAI_API_KEY", ".codex/auth.json"),
    ("gemini", "GEMINI_API_KEY", ".gemini/oauth_creds.json"),
    ("opencode", "ANTHROPIC_API_KEY", ".local/share/opencode/auth.json"),
])
def test_a_saved_login_is_never_copied_inside(user, repo, agent, key, login):
    """A refresh token works once, so a copy that is used logs the host out."""
    saved = write(user.home / login, json.dumps({"refresh_token": "made-up-refresh"}), 0o600)
    # Where installers put an agent: right beside its login.
    program = write(saved.parent / "bin" / agent,
                    "#!/bin/sh\ngrep -rl made-up-refres[h] ~ > found\n"
                    f"mkdir -p {saved.parent}; echo renewed > {saved}\n", 0o755)
    repo.call(program)
    assert (repo / "found").read_text() == f"{saved}\n"
    write(saved, json.dumps({"refresh_token": "made-up-refresh"}))
    before = snapshot(saved.parent)

    task = ended(repo.mayfly("run", "--json", "--agent", agent, "Look", status=None, env={
        key: "made-up-key-0123456789", "PATH": f"{program.parent}:{user.env['PATH']}"}))

    assert repo.read(task["branch"], "found") == ""
    assert snapshot(saved.parent) == before
