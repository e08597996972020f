"""Reading the spec: its sources, their precedence, and what is refused."""

import pytest

from harness import write


def test_mayfly_toml_is_the_default_and_f_replaces_it(user, repo):
    write(repo / "mayfly.toml", 'class = "default"\n[[check]]\nrun = "false"')
    task = repo.run("true")
    assert (task["class"], task["state"]) == ("default", "rejected")
    task = repo.run("true", spec='name = "other"')
    assert (task["class"], task["name"], task["state"]) == (None, "other", "unchanged")


def test_the_keys_that_describe_a_task(repo):
    spec = """
        version = 1
        name = "fix-dates"
        class = "bugfix"
        owner = "payments"
        objective = "Fix the dates."
        require_change = true
        retention = "30d"
    """
    assert repo.run("true", spec=spec).verdict == ("rejected", "no_change")
    task = repo.deliver("touch new", spec=spec.replace("fix-dates", "again"))
    assert (task["branch"], task["class"]) == ("mayfly/again", "bugfix")
    assert "Fix the dates" in repo.git("log", "-1", task["branch"])


def test_the_command_can_come_from_the_spec(user, repo):
    spec = user.spec('[agent]\ncommand = ["echo", "from the spec"]')
    assert repo.mayfly("run", *spec).stdout == "from the spec\n"
    assert repo.mayfly("run", *spec, "--", "echo", "typed").stdout == "typed\n"


def test_flags_outrank_the_spec_which_outranks_the_config(user, repo):
    write(user.config, 'class = "config"')
    assert repo.run("true")["class"] == "config"
    assert repo.run("true", spec='class = "spec"')["class"] == "spec"
    assert repo.run("true", "--class", "flag", spec='class = "spec"')["class"] == "flag"


def test_a_files_list_replaces_the_one_beneath_and_a_flag_adds(user, repo):
    def protected(*flags, spec=None):
        return repo.run("touch a b c", *flags, spec=spec).flagged("scope")

    write(user.config, '[workspace]\nprotect = ["a"]')
    assert protected("--protect", "c") == ["a", "c"]
    assert protected("--protect", "c", spec='[workspace]\nprotect = ["b"]') == ["b", "c"]


def test_paths_are_relative_to_the_file_that_holds_them(user, repo):
    write(user.config, 'inputs = ["../note"]')
    write(user / "config/note", "beside the config\n")
    write(user / "note", "beside the spec\n")
    assert repo.inside("cat $MAYFLY_IN/note") == "beside the config\n"
    assert repo.inside("cat $MAYFLY_IN/note", spec='inputs = ["note"]') == "beside the spec\n"


def test_the_spec_is_fixed_when_the_task_starts(repo):
    repo.commit({"mayfly.toml": '[[check]]\nrun = "false"'})
    live = repo.hold(before="rm mayfly.toml")
    (repo / "mayfly.toml").unlink()
    assert live.release().verdict == ("rejected", "check")


def test_a_spec_saved_with_a_byte_order_mark_and_crlf(repo):
    assert repo.run("true", spec='\ufeff# Mine\r\nclass = "saved"\r\n')["class"] == "saved"


@pytest.mark.parametrize("spec, typed, nearest", [
    ('\nobjectve = "x"', "objectve", "objective"),
    ('[workspace]\nprotct = ["a"]', "protct", "protect"),
    ('[[check]]\ntimout = "1m"\nrun = "true"', "timout", "timeout"),
    ('\n[enviroment]', "enviroment", "environment"),
])
def test_an_unknown_key_gives_file_line_and_the_nearest_key(user, repo, spec, typed, nearest):
    error = repo.refusal("run", *user.spec(spec), "--", "true")
    assert error["code"] == "spec.unknown_key"
    for expected in ("spec.toml:2", typed, nearest):
        assert expected in error["text"]
    repo.inside("true", spec=spec.replace(typed, nearest))


def test_a_fault_in_the_config_names_the_config(user, repo):
    write(user.config, "clas = 'x'")
    assert "config.toml:1" in repo.refusal("run", "--", "true")["text"]


@pytest.mark.parametrize("spec, named", [
    ("name = ", "spec.toml:1"),
    ("version = 2", "version"),
    ("name = []", "name"),
    ('require_change = "yes"', "require_change"),
    ("workspace = 1", "workspace"),
    ("[workspace]\nhistory = -1", "history"),
    ('[workspace]\nhistory = "some"', "history"),
    ('[workspace]\ncommits = "rebase"', "squash"),
    ("[workspace]\nprotect = [1]", "protect"),
    ('[budget]\ntime = "soon"', "soon"),
    ('[artifacts]\nmax_size = "big"', "big"),
    ('[artifacts]\nmax_size = "99999999999999999999G"', "max_size"),
    ('[artifacts]\nexpect = ["../up"]', "../up"),
    ('[[check]]\nname = "empty"', "run"),
    ("[[check]]\nrun = []", "run"),
    ('[environment]\nenv = { "A=B" = "1" }', "A=B"),
    pytest.param("#" * 20_000_000, "spec.toml", id="enormous"),
])
def test_a_bad_spec_is_refused_and_nothing_runs(user, repo, spec, named):
    assert named in repo.refusal("run", *user.spec(spec), "--", "true")["text"]
    assert user.json("ls") == []


@pytest.mark.parametrize("flags, named", [
    (["-f", "absent.toml"], "absent.toml"),
    (["--env", "NO_VALUE"], "NO_VALUE"),
    (["--budget", "time"], "time"),
    (["--budget", "tme=1h"], "time"),
    (["--budget", "time=-1s"], "-1s"),
    (["--check", ""], "check"),
    (["--no-such-flag"], "--no-such-flag"),
])
def test_a_bad_flag_is_refused(repo, flags, named):
    assert named in repo.refusal("run", *flags, "--", "true")["text"]


def test_a_task_for_a_cluster_never_runs_here(user, repo):
    assert repo.refusal("run", "--on", "kubernetes", "--", "true",
                        env={"PATH": write(user / "bin/git", '#!/bin/sh\nexec /usr/bin/git "$@"',
                                           0o755).parent})["code"] == "cluster.no_kubectl"
    assert "kubernetes" in repo.refusal("run", "--on", "k8s", "--", "true")["text"]
    assert user.json("ls") == []
    repo.inside("true", "--on", "local", "--isolation", "native")


@pytest.mark.parametrize("key, spellings", [
    ("time", ["1h30m", "90m", "5400s", "1.5h", "90 min"]),
    ("output", ["2G", "2 GiB", "2048M", "2g"]),
])
def test_sizes_and_durations_are_read_as_people_type_them(repo, key, spellings):
    def planned(value):
        return repo.json("plan", "--budget", f"{key}={value}", "--", "true")["spec"]

    assert all(planned(spelling) == planned(spellings[0]) for spelling in spellings[1:])
    assert planned(spellings[0]) != planned("1" + spellings[0])


def test_plan_shows_what_a_task_could_reach_and_runs_nothing(user, repo):
    data = write(user / "data/file", "").parent
    flags = ("--mount", data, "--protect", "docs/", "--check", "make test", "--", "touch", "new")

    plan = repo.json("plan", *flags)
    text = repo.mayfly("plan", *flags).stdout

    assert (plan["base"], plan["repository"]) == (repo.git("rev-parse", "HEAD"), str(repo.path))
    for expected in (str(data), "docs/", "make test"):
        assert expected in str(plan["spec"]) and expected in text
    assert user.json("ls") == [] and repo.branches() == []


def test_plan_refuses_what_run_refuses(user, repo):
    arguments = (*user.spec("nme = 'x'"), "--", "true")
    assert repo.refusal("plan", *arguments) == repo.refusal("run", *arguments)


@pytest.mark.parametrize("files, check", [
    ({"Makefile": "test:\n\ttrue\n"}, "make test"),
    ({"package.json": '{"scripts": {"test": "node test.js"}}'}, "npm test"),
    ({"Cargo.toml": "[package]\n"}, "cargo test"),
    ({"go.mod": "module sample\n"}, "go test"),
])
def test_init_writes_a_short_commented_spec_from_what_it_finds(user, files, check):
    repo = user.new_repo(files)
    repo.mayfly("init")
    text = (repo / "mayfly.toml").read_text()
    assert "#" in text and len(text.splitlines()) < 40
    plan = repo.json("plan", "--", "true")
    assert check in str(plan["spec"]) and plan["trust"]["grants"] == []


def test_init_never_overwrites_a_spec(repo):
    assert "mayfly.toml" in str(repo.json("init"))
    repo.inside("true")
    write(repo / "mayfly.toml", "# Mine\n")
    assert "mayfly.toml" in repo.refusal("init")["text"]
    assert (repo / "mayfly.toml").read_text() == "# Mine\n"
