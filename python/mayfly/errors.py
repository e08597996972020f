"""What the package raises. A verdict is never an error."""

from .results import ExecResult


class MayflyError(Exception):
    """`code` is stable and meant for programs; `hint` is the remedy, and may be empty."""

    def __init__(self, code: str, message: str, hint: str = "") -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}. {self.hint}" if self.hint else self.message


class Refused(MayflyError):
    """The request is wrong or not permitted, and nothing was done."""


class FileError(MayflyError):
    """A file of the workbench cannot be read or written."""


class CommandError(MayflyError):
    """A command that was run with `check=True` has failed."""

    def __init__(self, result: ExecResult) -> None:
        ending = "timed out" if result.timed_out else f"exited with status {result.exit_code}"
        printed = (result.stderr or result.stdout).strip()[-2000:]
        super().__init__("command", f"the command {ending}" + (f": {printed}" if printed else ""))
        self.args = (result,)  # What pickle makes it from again.
        self.result = result
