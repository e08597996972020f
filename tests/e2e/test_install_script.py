"""`scripts/setup` asks apt only for what the machine lacks."""

import pytest

from harness import PROJECT, write

PACKAGE = "Package: {}\nStatus: {}\nVersion: 1\nArchitecture: all\n{}\n"
THERE, REMOVED = "install ok installed", "deinstall ok config-files"


@pytest.mark.parametrize("name, status, fields, is_missing", [
    ("npm", THERE, "", False),
    ("nodejs", THERE, "Provides: nodejs-doc, npm\n", False),
    ("nodejs", THERE, "Provides: npm (= 10), nodejs-doc\n", False),
    ("nodejs", THERE, "Provides: npm-doc\n", True),
    ("nodejs", REMOVED, "Provides: npm\n", True),
])
def test_a_provided_package_counts_as_installed(user, name, status, fields, is_missing):
    write(user / "dpkg/status", PACKAGE.format(name, status, fields))
    write(user / "bin/apt-get", '#!/bin/sh\necho "apt-get $*"\n', 0o755)
    write(user / "bin/sudo", '#!/bin/sh\nexec "$@"\n', 0o755)
    result = user.call("env", f"DPKG_ADMINDIR={user / 'dpkg'}",
                       f"PATH={user / 'bin'}:{user.env['PATH']}", PROJECT / "scripts/setup",
                       "npm")
    assert ("--no-install-recommends npm" in result.stderr) == is_missing
