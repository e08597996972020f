"""What a task is given: variables, inputs, mounts, and a system that ordinary tools work on."""

import shlex

import pytest

from harness import snapshot, write


def test_variables_come_from_the_spec_the_flags_and_the_host(repo):
    spec = '[environment]\nenv = { A = "spec", B = "spec" }\npass_env = ["C", "UNSET"]'
    expected = "spec|flag=x, y|host|absent\n"
    show = 'echo "$A|$B|$C|${UNSET-absent}"'
    assert repo.inside(show, "--env", "B=flag=x, y", spec=spec, env={"C": "host"}) == expected


def test_a_check_gets_the_tasks_variables_and_mounts(user, repo):
    data = write(user / "data/file", "")
    repo.deliver("touch new", "--env", "A=1", "--mount", data.parent,
                 "--check", f'test "$A" = 1 -a -e {data}')


def test_inputs_are_read_only_under_their_base_names(user, repo):
    write(user.home / "notes/bug.md", "A bug.\n", 0o600)
    write(user / "samples/one", "A sample.\n")
    spec = 'inputs = ["~/notes/bug.md", "samples"]'
    seen = repo.inside('cd "$MAYFLY_IN"; cat bug.md samples/one', spec=spec)
    assert seen == "A bug.\nA sample.\n"
    for attempt in ("echo x > bug.md", "touch samples/new", "rm bug.md"):
        assert not repo.succeeds_inside(f'cd "$MAYFLY_IN" && {attempt}', spec=spec)


@pytest.mark.parametrize("spec", ['inputs = ["absent"]', '[environment]\nmounts = ["absent"]'])
def test_a_path_that_does_not_exist_is_refused(user, repo, spec):
    assert "absent" in repo.refusal("run", *user.spec(spec), "--", "true")["text"]
    (user / "absent").mkdir()
    repo.inside("true", spec=spec)


def test_two_inputs_with_one_name_are_refused(user, repo):
    write(user / "a/notes", "")
    write(user / "b/notes", "")
    spec = user.spec('inputs = ["a/notes", "b/notes"]')
    assert "notes" in repo.refusal("run", *spec, "--", "true")["text"]


def test_a_mount_is_at_its_own_path_and_writes_stay_inside(user, repo):
    write(user.home / "cache/old", "old\n", 0o600)
    write(user.home / "cache/folder/doomed", "")
    before = snapshot(user.home)
    script = """cd ~/cache; echo more >> old; rm -r folder; flock lock true
                echo new > new.tmp; mv new.tmp new; cat old new"""
    assert repo.inside(script, spec='[environment]\nmounts = ["~/cache"]') == "old\nmore\nnew\n"
    assert snapshot(user.home) == before


def test_a_single_file_can_be_mounted(user, repo):
    file = write(user.home / "settings/tool.conf", "setting\n")
    write(user.home / "settings/other", "")
    script = f"cat {file}; ls {file.parent}; echo changed > {file} || true"
    assert repo.inside(script, "--mount", "../settings/tool.conf") == "setting\ntool.conf\n"
    assert file.read_text() == "setting\n"


def python(program):
    return f"python3 -c {shlex.quote(program)}"


@pytest.mark.parametrize("command", [
    'echo x > "$(mktemp)"; echo x > /dev/shm/file; echo x > /var/tmp/file',
    "test -x /proc/self/exe",
    "bash -c 'cat <(echo x)' > /dev/stdout; echo x > /dev/stderr; cat /dev/stdin",
    "whoami; id -gn",
    "awk 'BEGIN { exit 0 }'",
    "ssh -G example.com",
    "echo 'int main(void) { return 0; }' | cc -xc -o /tmp/program -; /tmp/program",
    "bash -c 'yes | head -1; [ $PIPESTATUS = 141 ]'",
    python("import asyncio; asyncio.run(asyncio.to_thread(print))"),
    python("import multiprocessing as m; assert m.Pool(2).map(abs, [-1]) == [1]"),
    python("import os; os.openpty()"),
])
def test_ordinary_tools_work(repo, command):
    repo.inside(command)


def test_a_home_behind_a_link(user, repo):
    (user / "link").symlink_to(user.home)
    repo.deliver("touch ~/note new", env={"HOME": str(user / "link")})


def test_a_strict_umask_changes_nothing(repo):
    task = repo.deliver("cat README.md > new", "--check", "cat new src/app.sh", umask=0o077)
    assert task.changes == {"new": "added"}


def test_the_store_is_private_and_defaults_to_the_state_directory(user, repo):
    del user.env["MAYFLY_HOME"]
    repo.run("true")
    repo.run("true", env={"XDG_STATE_HOME": str(user / "state")})
    for store in (user.home / ".local/state/mayfly", user / "state/mayfly"):
        assert store.stat().st_mode & 0o777 == 0o700
        assert len(user.json("ls", env={"MAYFLY_HOME": str(store)})) == 1


def test_a_store_with_a_long_awkward_path(user, repo):
    user.env["MAYFLY_HOME"] = str(user / ("a,b:c d\\" + "long" * 40))
    repo.deliver("touch new", "--check", "test -e new")


@pytest.mark.parametrize("target, budget", [
    ("/dev/stdout", "output"), ("/tmp/endless", "disk"), ("endless.log", "disk")])
def test_endless_output_is_stopped_and_earlier_edits_are_held(repo, target, budget):
    task = repo.run(f"echo earlier > new; while :; do printf %65536s || true; done >> {target}",
                    "--budget", f"{budget}=4M")
    assert task.verdict == ("stopped", f"budget.{budget}")
    assert "+earlier" in repo.mayfly("diff", task["id"]).stdout
