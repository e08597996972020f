"""scripts/check-layers can fail."""

import pytest

from harness import PROJECT, write


@pytest.mark.parametrize("file, include, allowed", [
    ("task/run.cpp", '"os/fd.h"', True),
    ("task/run.cpp", '"task/run.h"', True),
    ("os/fd.h", "<sys/stat.h>", True),
    ("os/fd.h", '"model/spec.h"', False),
    ("os/fd.h", "<model/spec.h>", False),
    ("store/tasks.cpp", '"sandbox/init.h"', False),
    ("os/fd.cpp", '"os/../cli/main.h"', False),
    ("os/fd.cpp", '"fd.h"', False),
    ("drill/stage.cpp", '"task/host.h"', True),
    ("task/doctor.cpp", '"drill/drill.h"', False),
    ("unlisted/new.cpp", "<string>", False),
])
def test_includes(user, file, include, allowed):
    write(user / "src" / file, f"#include {include}\n")
    result = user.call(PROJECT / "scripts/check-layers", "src", status=0 if allowed else 1)
    assert (file in result.stderr) != allowed
