"""The reference lists exactly the commands, flags and spec keys that exist; its examples work."""

import json
import os
import re
import sys

import pytest

from harness import PROJECT
from mcp_session import Session
from test_spec_schema import PLACES

REFERENCE = PROJECT / "docs/reference"
LONG_FLAG = r"--[a-z][a-z-]*"
COMMON_FLAGS = {"--help", "--json"}
# These choose a spec or agree to it, and so are among FLAGS although they set no key.
SPEC_FILE_FLAGS = {"--file", "--trust"}

# Tables whose keys spec.md leaves to another page, and the link that it gives for each.
DELEGATED = {
    "check.allow": "network.md#rules",
    "gates.excuse": "gates.md#excuses",
    "gates.patterns": "gates.md#secrets",
    "kubernetes": "kubernetes.md#settings",
    "network.allow": "network.md#rules",
    "prices": "metering.md#prices",
    "retention": "proof.md#retention",
    "secret.from": "network.md#secrets",
    "setup.allow": "network.md#rules",
    "tool": "tools.md",
}


def section(link):
    """The text that a link leads to: a page, or one of its second-level sections."""
    page, _, anchor = link.partition("#")
    text = (REFERENCE / page).read_text()
    if not anchor:
        return text
    [found] = [part for part in re.split(r"(?m)^## ", text)
               if part.partition("\n")[0].lower().replace(" ", "-") == anchor]
    return found


def first_table(text):
    lines = re.search(r"(?m)(^\|.*\n)+", text)[0].splitlines()[2:]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


def code_spans(text):
    return re.findall(r"`([^`]+)`", text)


def documented_commands():
    """Each command of commands.md, with the flags in its synopses. FLAGS counts as one."""
    commands = {}
    for synopses, _ in first_table(section("commands.md")):
        for synopsis in code_spans(synopses):
            name = re.match(r"(task )?[a-z]+", synopsis)[0]
            commands.setdefault(name, set()).update(re.findall(f"{LONG_FLAG}|FLAGS", synopsis))
    return commands


def documented_keys():
    """Each key of spec.md by its dotted path, with its whole row."""
    keys, table = {}, ""
    for row in first_table(section("spec.md#keys")):
        if row[0].startswith("**"):
            table = re.match(r"\[+(\w+)", code_spans(row[0])[0])[1]
            keys[table] = row
        else:
            keys |= {f"{table}.{name}".lstrip("."): row for name in code_spans(row[0])}
    return keys


def documented_spec_flags():
    return SPEC_FILE_FLAGS | {flag for row in documented_keys().values()
                              for flag in re.findall(LONG_FLAG, row[1])}


def real_commands(user):
    return re.findall(r"(?m)^  ((?:task )?[a-z]+)  +\S", user.mayfly("--help").stdout)


def real_flags(user, command):
    text = user.mayfly(*command.split(), "--help").stdout
    flags = set(re.findall(rf"(?m)^  (?:-\w, ?)?({LONG_FLAG})", text))
    assert COMMON_FLAGS <= flags, command
    return flags - COMMON_FLAGS


def schema_keys():
    return {".".join(path) for path in PLACES if path}


def delegating_table(key):
    return next((table for table in DELEGATED if key.startswith(f"{table}.")), None)


def test_the_commands_page_has_exactly_the_real_commands(user):
    assert set(documented_commands()) == set(real_commands(user))


def test_the_commands_page_has_exactly_the_flags_of_each_command(user):
    spec_flags = documented_spec_flags()
    for command, documented in documented_commands().items():
        real = real_flags(user, command)
        if "FLAGS" in documented:
            assert real & spec_flags, command
            real = real - spec_flags | {"FLAGS"}
        assert documented == real, command


def test_the_spec_page_has_exactly_the_flags_of_run(user):
    assert documented_spec_flags() == real_flags(user, "run") - documented_commands()["run"]
    assert [flag for flag in SPEC_FILE_FLAGS if flag not in section("spec.md")] == []


def test_the_spec_page_has_exactly_the_keys_of_the_schema():
    assert set(documented_keys()) == {key for key in schema_keys() if not delegating_table(key)}


def test_the_spec_page_links_to_the_keys_that_other_pages_describe():
    rows = documented_keys()
    for table, link in DELEGATED.items():
        assert f"({link})" in " ".join(rows[table]), table
    for key in schema_keys() - {"prices.some-model"}:
        if table := delegating_table(key):
            text = section(DELEGATED[table])
            code = " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", text))
            assert key.rpartition(".")[2] in re.findall(r"\w+", code), key


def example(page, language):
    return re.search(rf"(?s)```{language}\n(.*?)```", section(page))[1]


@pytest.mark.parametrize("page, language, interpreter", [
    ("driving.md", "sh", ("sh", "-ec")),
    ("serve.md", "sh", ("sh", "-ec")),
    ("python.md", "python", (sys.executable, "-Bc")),
])
def test_an_example_delivers_its_work_as_typed(user, repo, page, language, interpreter):
    env = {"PATH": f"{os.path.dirname(user.executable)}:{user.env['PATH']}",
           "PYTHONPATH": str(PROJECT / "python")}
    repo.call(*interpreter, example(page, language), env=env)
    [task] = repo.json("ls")
    assert task["state"] == "accepted" and "hello" in repo.read(task["branch"], "hello.txt")


def test_the_example_of_a_clients_spec_is_accepted(repo):
    mcp = Session(repo)
    bench = mcp.create(spec=json.loads(example("mcp.md", "json")))
    mcp.call("write", bench, path="hello.txt", content="hello\n")
    assert mcp.call("finish", bench)["state"] == "accepted"
