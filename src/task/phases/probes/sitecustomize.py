"""Every Python in a check's workbench runs this at its start, so it is small and suits any version.

It loads mayfly_probe.py only into a process that imports a test runner.
"""

import os
import sys

FOLDER = os.path.dirname(__file__)


class RunnerFinder:
    def find_spec(self, name, path=None, target=None):
        # type: (str, object, object) -> object
        if name not in ("unittest", "doctest", "_pytest.config"):
            return None
        if "mayfly_probe" not in sys.modules:
            sys.path.insert(0, FOLDER)
            try:
                __import__("mayfly_probe")
            finally:
                sys.path.remove(FOLDER)
        return sys.modules["mayfly_probe"].find_runner(self, name, path)


def run_the_real_sitecustomize():
    # type: () -> None
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        pass
    finally:
        sys.modules.setdefault(__name__, own)


sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
# What a test starts is that test's business, even if it is a test runner.
if sys.version_info >= (3, 6) and "MAYFLY_IN_PYTHON_TESTS" not in os.environ:
    sys.meta_path.insert(0, RunnerFinder())  # type: ignore
run_the_real_sitecustomize()
