"""Real build and test tools, and a real browser, with no spec beyond the check."""

import shutil
import struct
import zlib

import pytest

from harness import TIMEOUT, PROJECT, write

LARGE = pytest.mark.toolchains
A_BUILD = 5 * TIMEOUT
IGNORED = "build/\ntarget/\n__pycache__/\nCargo.lock\n"


@pytest.mark.parametrize("language, source, passed", [
    ("python", "src/leap/__init__.py", "1 passed"),
    pytest.param("cpp", "leap.cc", "100% tests passed", marks=LARGE),
    pytest.param("node", "lib/leap.js", "pass 1", marks=LARGE),
    pytest.param("rust", "src/lib.rs", "test centuries ... ok", marks=LARGE),
    pytest.param("java", "src/main/java/Leap.java", "Tests run: 1, Failures: 0", marks=LARGE),
])
def test_a_project_builds_and_its_tests_judge_the_task(user, language, source, passed):
    shutil.copytree(PROJECT / "tests/e2e/projects" / language, user.home / "project")
    repo = user.new_repo({".gitignore": IGNORED})
    if language == "java":
        # Debian's packages stand in for what Maven has downloaded on a developer's machine.
        user.sh("mkdir -p ~/.m2/repository; ln -s /usr/share/maven-repo/* ~/.m2/repository")
        write(user.home / ".m2/settings.xml", "A file that would stop Maven, were it shown inside")
    [check] = repo.json("init")["checks"]

    assert repo.run("touch new", timeout=A_BUILD).verdict == ("rejected", "check")
    task = repo.deliver(f"sed -i s/4000/400/ {source}; {check}", timeout=A_BUILD)

    assert task.changes == {source: "modified"} and task.check_statuses == ["passed"]
    assert passed in user.log(task)


def first_pixel(png):
    """Every PNG filter leaves the first pixel as it is."""
    at, packed = 8, b""
    while at < len(png):
        size, kind = struct.unpack_from(">I4s", png, at)
        packed += png[at + 8:at + 8 + size] if kind == b"IDAT" else b""
        at += size + 12
    return zlib.decompress(packed)[1:4].hex()


@LARGE
@pytest.mark.parametrize("spec", [None, "environment.nesting = true"])
def test_chromium_takes_a_screenshot_of_a_server_inside(user, spec):
    page = "<body><script>document.body.style.background = '#12ab34'</script>Hello"
    repo = user.new_repo({"index.html": page})
    task = repo.deliver("""
        python3 -m http.server -b 127.0.0.1 3000 &
        until curl -s localhost:3000; do sleep 0.05; done
        chromium --headless --disable-background-networking --screenshot=page.png \\
          http://localhost:3000""", spec=spec, timeout=A_BUILD)
    png = repo.read(task["commit"], "page.png").encode(errors="surrogateescape")
    assert first_pixel(png) == "12ab34"
