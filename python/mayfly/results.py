"""Mayfly's JSON documents as values. Later versions may add states, statuses and codes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Document = Mapping[str, Any]


@dataclass(frozen=True)
class ExecResult:
    """How a command ended. Bytes that are not UTF-8 appear as \\xNN."""

    exit_code: int
    timed_out: bool
    time: float
    stdout: str
    stderr: str
    stdout_size: int
    stderr_size: int
    truncated: bool
    warnings: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return self.exit_code == 0

    @classmethod
    def parse(cls, document: Document) -> ExecResult:
        return cls(document["exit_code"], document["timed_out"], document["time"],
                   document["stdout"], document["stderr"], document["stdout_size"],
                   document["stderr_size"], document["truncated"], tuple(document["warnings"]))


@dataclass(frozen=True)
class Reason:
    code: str
    message: str


@dataclass(frozen=True)
class Change:
    path: str
    status: str


@dataclass(frozen=True)
class Finding:
    path: str
    line: int | None
    message: str


@dataclass(frozen=True)
class Gate:
    name: str
    status: str
    findings: tuple[Finding, ...]

    @classmethod
    def parse(cls, document: Document) -> Gate:
        return cls(document["name"], document["status"], tuple(
            Finding(one["path"], one["line"], one["message"]) for one in document["findings"]))


@dataclass(frozen=True)
class Check:
    """`output` is the end of what it printed, unless it passed."""

    name: str
    status: str
    exit_code: int | None
    output: str


@dataclass(frozen=True)
class Task:
    """A task's record. `document` is all of it, as `mayfly show --json` prints it."""

    id: str
    state: str
    reason: Reason | None
    branch: str | None
    commit: str | None
    changes: tuple[Change, ...]
    gates: tuple[Gate, ...]
    checks: tuple[Check, ...]
    document: Document = field(repr=False, compare=False)

    @property
    def evidence(self) -> str:
        """What the checks have shown: "proven", "unbroken" or "none"."""
        return str(self.document["evidence"])

    @property
    def ok(self) -> bool:
        """Whether the work was delivered, or there was none and no check failed."""
        return self.state in ("accepted", "unchanged", "overridden")

    @classmethod
    def parse(cls, document: Document) -> Task:
        reason = document["reason"]
        return cls(
            document["id"], document["state"],
            Reason(reason["code"], reason["message"]) if reason else None,
            document["branch"], document["commit"],
            tuple(Change(one["path"], one["status"]) for one in document["changes"]),
            tuple(Gate.parse(one) for one in document["gates"]),
            tuple(Check(one["name"], one["status"], one["exit_code"], one["output"] or "")
                  for one in document["checks"]),
            document)
