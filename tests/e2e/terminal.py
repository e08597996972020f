"""A user at a real pseudo-terminal, typing to an interactive shell with job control."""

import os
import re
import select
import shlex
import termios

from harness import TIMEOUT, eventually

PROMPT = "outer-prompt>"


class Terminal:
    def __init__(self, place, env=None):
        self.user = place.user
        self.master, self.slave = os.openpty()
        for descriptor in (self.master, self.slave):
            self.user.cleanup.callback(os.close, descriptor)
        self.resize(30, 100)
        self.unread = ""
        # Unlike bash, dash never touches the terminal's settings, so it hides no fault in them.
        self.shell = place.start("setsid", "--ctty", "dash", "-i",
                                 env={"PS1": PROMPT, **(env or {})},
                                 stdin=self.slave, stdout=self.slave, stderr=self.slave)
        self.expect(PROMPT)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def mayfly(self, *arguments):
        self.type(shlex.join(map(str, [self.user.executable, *arguments])) + "\n")
        self.expect("\n")

    def expect(self, pattern):
        """Reads up to a match of `pattern`, and returns all up to its end."""
        while not (match := re.search(pattern, self.unread)):
            assert select.select([self.master], [], [], TIMEOUT)[0], (
                f"{pattern!r} never came after {self.unread!r}")
            self.unread += os.read(self.master, 65536).decode(errors="replace")
        seen, self.unread = self.unread[:match.end()], self.unread[match.end():]
        return seen

    def finish(self):
        """Waits for the prompt, and returns the last command's exit status and remaining output."""
        output = self.expect(PROMPT)
        self.type("echo status=$?\n")
        return int(re.search(r"status=(\d+)", self.expect(PROMPT))[1]), output

    def resize(self, rows, columns):
        termios.tcsetwinsize(self.master, (rows, columns))

    def settings(self):
        return termios.tcgetattr(self.slave)

    def wait_until_raw(self):
        eventually(lambda: not self.settings()[3] & termios.ICANON)
