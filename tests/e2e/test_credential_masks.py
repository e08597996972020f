"""A mounted folder is shown without the credential files that are known to lie in it."""

import pytest

from harness import write
from test_toolchains import link

LOGIN = ".claude/.credentials.json"


@pytest.fixture
def logged_in(user):
    for name in LOGIN, ".ssh/work", ".aws/credentials", ".config/gh/hosts.yml":
        write(user.home / name, "made-up", 0o600)
    write(user.home / ".npmrc", "fund=false\n//npm.test/:_authToken=made-up\n")
    write(user.home / ".claude/CLAUDE.md", "Be brief.\n")
    return user.home


@pytest.mark.parametrize("workspace", ["", "copy"])
@pytest.mark.parametrize("folder", [".claude", "."])
def test_the_file_is_masked_and_the_user_is_told(repo, logged_in, folder, workspace):
    flags = "--mount", logged_in / folder
    result = repo.mayfly("run", *flags, "--check", f"test ! -e ~/{LOGIN}", "--", "sh", "-c",
                         "cat ~/.claude/CLAUDE.md; grep -rs made-up ~; touch new",
                         env={"MAYFLY_WORKSPACE": workspace})
    assert result.stdout.startswith("Be brief.\n") and "made-up" not in result.stdout
    assert ".credentials.json" in result.stderr.splitlines()[0]
    assert ".credentials.json" in repo.mayfly("plan", *flags).stdout
    assert str(logged_in / LOGIN) in repo.json("plan", *flags)["masked"]


def test_the_flag_in_the_notice_grants_the_file(repo, logged_in):
    flags = "--mount", logged_in / ".claude"
    [note] = repo.run("true", *flags)["notes"]
    flags += tuple(note.split("add: ")[1].split())
    assert repo.inside(f"cat ~/{LOGIN}", *flags) == "made-up"
    assert repo.json("plan", *flags)["masked"] == []


def test_settings_keep_their_other_lines(repo, logged_in):
    assert repo.inside("cat ~/.npmrc", "--mount", logged_in) == "fund=false\n"


def test_a_dot_folder_is_known_where_its_link_leads(user, repo):
    write(user / "dotfiles/deep/gh/hosts.yml", "made-up")
    write(user / "dotfiles/deep/gh/config.yml", "")
    link(user.home / ".config/gh", user / "dotfiles/deep/gh")
    assert repo.inside(f"ls {user / 'dotfiles/deep/gh'}", "--mount", user / "dotfiles") == (
        "config.yml\n")


def test_an_input_loses_its_keys_and_keeps_its_certificates(user, repo):
    write(user / "tls/ca.pem", "-----BEGIN CERTIFICATE-----")
    write(user / "tls/server.pem", "-----BEGIN PRIVATE KEY-----")
    write(user / "tls/.env", "made-up")
    assert repo.inside("ls -A $MAYFLY_IN/tls", spec='inputs = ["tls"]') == "ca.pem\n"


def test_a_login_made_before_a_resume_is_masked(user, repo):
    write(user.home / ".claude/CLAUDE.md", "")
    task = repo.run('ls -A ~/.claude >seen; test -n "$MAYFLY_RESUMED"',
                    "--mount", user.home / ".claude")
    write(user.home / LOGIN, "made-up")
    resumed = user.json("resume", task["id"], "--accept-drift")
    assert repo.read(resumed["branch"], "seen") == "CLAUDE.md\n"


def test_projects_and_homes_beneath_the_folder_lose_theirs_too(user, repo):
    for name in "api/.env", "2025/old/.aws/credentials", f"2025/old/{LOGIN}":
        write(user / "work" / name, "made-up\n")
    write(user / "work/api/.git/config", "url = https://me:made-up@git.test/api\n")
    write(user / "work/api/.env.example", "example\n")
    script = f"cd {user / 'work'}; cat api/.env.example; grep -rl made-up . || true"
    flags = "--mount", user / "work"
    assert repo.inside(script, *flags) == "example\n"
    assert len(repo.json("plan", *flags)["masked"]) == 4
    assert repo.inside(script, *flags, "--mount", user / "work/api/.env") == (
        "example\n./api/.env\n")


@pytest.mark.parametrize("variable, shown", [("ANTHROPIC_AUTH_TOKEN", ""),
                                             ("MAX_THINKING_TOKENS", "settings.json\n")])
def test_an_agents_settings_are_masked_if_they_hold_a_key(user, repo, variable, shown):
    write(user.home / ".claude/settings.json", f'{{"env": {{"{variable}": "1"}}}}')
    assert repo.inside("ls ~/.claude", "--mount", user.home / ".claude") == shown


def test_the_checkout_in_a_mount_is_neither_shown_nor_reported(user, repo):
    write(repo / ".env", "made-up")
    assert repo.json("plan", "--mount", user.home)["masked"] == []
    assert not repo.succeeds_inside("test -e .env", "--mount", user.home)
