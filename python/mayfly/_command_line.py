"""Runs one `mayfly` command, and gives its JSON document or raises its error."""

import json
import subprocess

from .errors import MayflyError, Refused
from .results import Document

REFUSED_STATUS = 2


def call(executable: str, verb: str, *arguments: str, stdin: bytes = b"") -> Document:
    try:
        done = subprocess.run([executable, verb, "--json", *arguments], input=stdin,
                              capture_output=True, check=False)
    except OSError as error:
        raise MayflyError("executable", f"cannot run {executable}: {error.strerror}",
                          "Mayfly has to be on PATH, or named by `executable`, and an argument "
                          "may have up to 128 KiB.") from error
    try:
        document: Document = json.loads(done.stdout)
    except ValueError:
        printed = done.stderr.decode(errors="replace").strip()
        raise MayflyError("executable", f"`{executable} {verb}` ended with status "
                          f"{done.returncode}, and printed no JSON", printed) from None
    if problem := document.get("error"):
        kind = Refused if done.returncode == REFUSED_STATUS else MayflyError
        raise kind(problem["code"], problem["message"], problem["hint"] or "")
    return document
