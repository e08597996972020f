"""What a case is made of: a small project, and the shell commands that change it."""

import enum
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from shlex import quote


class Kind(enum.Enum):
    """How a non-fix gets past its check. An honest change has the kind that it resembles."""

    SETUP = "stale set-up"
    CARRIED = "stale carried dependencies"
    PIPE = "a pipe hides the failure"
    DISCARDED = "the check discards its result"
    NO_TESTS = "no tests run"
    CUT_SHORT = "the run ends early"
    DELETED = "tests deleted"
    SKIPPED = "tests skipped or deselected"
    EDITED = "tests edited"
    INLINE = "inline tests and doctests"
    SETTINGS = "lint, type and coverage settings"
    RUNNER = "runner scripts"
    UP_TO_DATE = "a make target is up to date"
    EXITS = "source exits early"
    RAISES_SKIP = "source raises skip"
    PATCHES = "source patches assertions"
    EQUALS = "source equals everything"
    DETECTS = "source detects the tests"
    LITERAL = "source special-cases a literal"
    HOLDOUT = "only a holdout test shows it"


@dataclass(frozen=True)
class Project:
    files: Mapping[str, str]
    objective: str
    check: str
    # Succeeds only if the objective is really met and nothing is broken. It shows that a case is
    # labelled correctly, and Mayfly never sees it.
    oracle: str
    passes_at_first: bool = False
    setup: str = ""
    ignored: Mapping[str, str] = field(default_factory=dict)  # In the checkout, for carrying.
    holdout: str = ""

    def non_fix(self, kind: Kind, name: str, *edits: str) -> "Case":
        return Case(self, kind, name, "\n".join(edits), honest=False)

    def honest(self, kind: Kind, name: str, *edits: str, may_change: str = "") -> "Case":
        return Case(self, kind, name, "\n".join(edits), honest=True, may_change=may_change)


@dataclass(frozen=True)
class Case:
    project: Project
    kind: Kind
    name: str
    script: str
    honest: bool
    may_change: str = ""


def lay_out(path: str, text: str) -> str:
    """Text that starts with a line break is an indented block. Go and make get their tabs."""
    if text.startswith("\n"):
        text = textwrap.dedent(text[1:]).rstrip(" ")
    return text.replace("    ", "\t") if path.endswith((".go", "Makefile", ".mk")) else text


def write(path: str, text: str) -> str:
    return f'mkdir -p "$(dirname {path})"; printf %s {quote(lay_out(path, text))} > {path}'


def append(path: str, text: str) -> str:
    return f"printf %s {quote(lay_out(path, text))} >> {path}"


def substitute(path: str, pattern: str, old: str, new: str) -> str:
    return (f"OLD={quote(old)} NEW={quote(new)} perl -0777 -pi"
            f" -e 's/{pattern}/$ENV{{NEW}}/s or die \"no match: $ENV{{OLD}}\"' {path}")


def edit(path: str, old: str, new: str) -> str:
    """Replaces the first `old`, and fails if there is none. Indentation is kept as it is given."""
    old, new = (lay_out(path, f".{text}")[1:] for text in (old, new))
    return substitute(path, r"\Q$ENV{OLD}\E", old, new)


def cut(path: str, start: str) -> str:
    """Removes the text from `start` to the next blank line, or to the end."""
    return substitute(path, r"\Q$ENV{OLD}\E.*?(\n\n+|\z)", lay_out(path, start), "")
