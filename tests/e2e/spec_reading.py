"""Has the executable read a spec, and nothing more."""

import json

from harness import write


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {toml_value(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def toml_text(document):
    return "".join(f"{key} = {toml_value(value)}\n" for key, value in document.items())


def fault_in(repo, text):
    """The parser's error for a spec, or None.

    Flags are read after files, so a bad one ends the command before it looks at the host.
    """
    file = write(repo.user / "spec.toml", text)
    error = repo.refusal("plan", "-f", file, "--budget", "time=the-end")
    if "the-end" in error["message"]:
        return None
    assert error["message"].startswith(str(file)), error
    return error
