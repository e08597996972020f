"""A cloned repository cannot widen its own workbench."""

import pytest

from harness import write

GRANT = '[environment]\npass_env = ["WANTED"]\n'


def assert_untrusted(repo, *flags):
    error = repo.refusal("run", *flags, "--", "true")
    assert error["code"] == "spec.untrusted"
    return error["text"]


@pytest.mark.parametrize("spec, key", [
    (GRANT, "pass_env"),
    ('[environment]\nmounts = ["~/data"]', "mounts"),
    ('inputs = ["~/data"]', "inputs"),
    ("[environment]\nnesting = true", "nesting"),
    ("[workspace]\ndirty = true", "dirty"),
    ('[workspace]\nhistory = "full"', "history"),
])
def test_a_grant_needs_trust(user, repo, spec, key):
    (user.home / "data").mkdir()
    repo.commit({"mayfly.toml": spec})
    text = assert_untrusted(repo)
    assert key in text and "mayfly trust" in text
    assert user.json("ls") == []

    result = repo.mayfly("trust")
    assert key in result.stdout + result.stderr
    repo.inside("true")


def test_keys_that_describe_or_narrow_the_task_need_none(repo):
    repo.commit({"mayfly.toml": """
        objective = "Tidy up."
        [workspace]
        write = ["src/"]
        protect = ["tests/"]
        hide = ["docs/"]
        [environment]
        env = { CI = "1" }
        [[check]]
        run = "test $CI = 1"
    """})
    assert repo.deliver("touch src/new").check_statuses == ["passed"]


@pytest.mark.parametrize("key, script", [("hide", "cat docs/guide.md"), ("protect", "rm -r docs")])
def test_a_repository_cannot_undo_the_users_own_limits(user, repo, key, script):
    write(user.config, f'[workspace]\n{key} = ["docs/"]')
    repo.commit({"mayfly.toml": f"[workspace]\n{key} = []"})
    assert repo.mayfly("run", "--", "sh", "-c", script, status=None).returncode in (1, 2)
    repo.mayfly("trust")
    repo.inside(script)


def test_trust_binds_to_the_values_of_the_grants(repo):
    write(repo / "mayfly.toml", GRANT)
    repo.json("trust")
    write(repo / "mayfly.toml", f'# Reworded.\nobjective = "Other."\n{GRANT}')
    assert repo.inside("echo $WANTED", env={"WANTED": "given"}) == "given\n"
    write(repo / "mayfly.toml", GRANT.replace("WANTED", "ANOTHER"))
    assert_untrusted(repo)


def test_trust_binds_to_the_repositorys_path(repo):
    repo.commit({"mayfly.toml": GRANT})
    repo.mayfly("trust")
    repo.inside("true")
    assert_untrusted(repo.clone("elsewhere"))


def test_any_spec_inside_the_repository_needs_trust_however_it_is_named(user, repo):
    (user / "link.toml").symlink_to(write(repo / "ci/task.toml", GRANT))
    assert_untrusted(repo, "-f", "ci/task.toml")
    assert_untrusted(repo, "-f", user / "link.toml")
    repo.mayfly("trust", "-f", "ci/task.toml")
    repo.inside("true", "-f", "ci/task.toml")


def test_a_spec_linked_to_a_file_outside_is_still_the_repositorys(user, repo):
    (repo / "mayfly.toml").symlink_to(write(user / "outside.toml", GRANT))
    assert_untrusted(repo)


def test_the_users_own_config_and_specs_need_none(user, repo):
    assert repo.inside("echo $WANTED", spec=GRANT, env={"WANTED": "given"}) == "given\n"
    write(user.config, GRANT)
    assert repo.inside("echo $WANTED", env={"WANTED": "given"}) == "given\n"


def test_the_digest_from_plan_trusts_one_run(repo):
    write(repo / "mayfly.toml", GRANT)
    trust = repo.json("plan", "--", "true", status=None)["trust"]
    assert not trust["trusted"] and "WANTED" in str(trust["grants"])
    result = repo.mayfly("plan", "--", "true", status=None)
    assert trust["digest"] in result.stdout + result.stderr

    repo.inside("true", "--trust", trust["digest"])

    assert_untrusted(repo)
    assert_untrusted(repo, "--trust", "0" * len(trust["digest"]))
    repo.mayfly("trust")
    assert repo.json("plan", "--", "true")["trust"]["trusted"]
