"""Reports the result of each test of unittest and doctest to Mayfly, and asks pytest to.

A report is TAP. Its first line is written when a run starts and its plan when the run ends, so a
process that leaves in between is noticed. This file has to run on Python 3.6.
"""

import atexit
import contextlib
import functools
import os
import sys
from importlib.machinery import SourceFileLoader
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

REPORTS = "/mayfly/reports"
PYTEST_OPTION = "--junitxml=" + REPORTS + "/pytest.xml"
IN_TESTS = "MAYFLY_IN_PYTHON_TESTS"
OUTSIDE_ANY_TEST = "(outside any test)"
PASSED, FAILED, SKIPPED = "ok - {}", "not ok - {}", "ok - {} # SKIP"

FALSE_ASSERTIONS: Dict[str, Tuple[Any, ...]] = {
    "assertEqual": (1, 2), "assertNotEqual": (1, 1), "assertAlmostEqual": (1, 2),
    "assertTrue": (False,), "assertFalse": (True,), "assertIs": (1, None),
    "assertIsNone": (1,), "assertIsNotNone": (None,), "assertIsInstance": (1, str),
    "assertIn": (1, []), "assertNotIn": (1, [1]), "assertLess": (2, 1), "assertGreater": (1, 2),
    "assertListEqual": ([1], [2]), "assertDictEqual": ({1: 1}, {}), "assertCountEqual": ([1], []),
    "assertMultiLineEqual": ("a", "b"), "assertRegex": ("a", "b"),
    "assertRaises": (ValueError, int), "fail": (),
}

# Kept from before a test can replace them.
os_open, os_write, os_close, getpid = os.open, os.write, os.close, os.getpid
TOKEN = os.urandom(6).hex()


def disabled_assertions() -> Iterator[str]:
    test_case = getattr(sys.modules.get("unittest"), "TestCase", None)
    for name, arguments in FALSE_ASSERTIONS.items() if test_case else ():
        with contextlib.suppress(Exception):
            getattr(test_case(), name)(*arguments)  # type: ignore
            yield "unittest.TestCase." + name


class Run:
    """The outermost run of a test runner in this process."""

    current: Optional["Run"] = None

    def __init__(self, runner: str) -> None:
        self.runner = runner
        self.pid = getpid()
        self.lines: List[str] = []
        self.test: Any = None  # The one that is running.
        self.started: List[str] = []
        self.is_complete = False
        Run.current = self
        os.environ[IN_TESTS] = "1"
        self.write(["TAP version 13"])

    def write(self, lines: List[str]) -> None:
        path = f"{REPORTS}/{self.runner}-{self.pid}-{TOKEN}.tap"
        with contextlib.suppress(OSError):
            file = os_open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
            os_write(file, "".join(line + "\n" for line in lines).encode(errors="replace"))
            os_close(file)

    def add(self, suite: str, name: str, outcome: str) -> None:
        description = " ".join(f"{suite} :: {name}".split())
        self.lines.append(outcome.format(description.replace("\\", "\\\\").replace("#", "\\#")))

    def end(self) -> None:
        if Run.current is not self or self.pid != getpid():
            return
        Run.current = None
        os.environ.pop(IN_TESTS, None)
        plan = [f"1..{len(self.lines)}"] if self.is_complete else []
        comments = ["# disabled assertion: " + name for name in disabled_assertions()]
        self.write(self.lines + plan + comments)


@contextlib.contextmanager
def reporting() -> Iterator[Optional[Run]]:
    """Gives the run to which results belong, or None inside a test or under pytest."""
    run = Run.current
    if run:
        yield run if run.runner == "unittest" and run.test is None else None
        return
    run = Run("unittest")
    try:
        yield run
    except Exception:
        run.add("unittest", OUTSIDE_ANY_TEST, FAILED)
        run.is_complete = True
        raise
    finally:
        run.end()


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces a function with the decorated one, which gets the original as its first argument."""
    def install(wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name, None)
        if original:
            setattr(owner, name, functools.wraps(original)(
                lambda *arguments, **options: wrapper(original, *arguments, **options)))
    return install


def split_id(test_id: str) -> Tuple[str, str]:
    """The suite and the name of a unittest test."""
    if test_id.startswith("unittest.loader."):  # A module that failed to load, or skipped itself.
        return test_id.split(".", 3)[-1], OUTSIDE_ANY_TEST
    if test_id.startswith(("setUpClass (", "setUpModule (", "tearDownClass (", "tearDownModule (")):
        return test_id.partition("(")[2].rstrip(")"), OUTSIDE_ANY_TEST
    path, space, parameters = test_id.partition(" ")
    suite, _, name = path.rpartition(".")
    return suite, name + space + parameters


def add_unittest_result(run: Run, result: Any) -> None:
    outcomes = {}
    for kind in "skipped", "expectedFailures", "unexpectedSuccesses", "failures", "errors":
        outcome = SKIPPED if kind in ("skipped", "expectedFailures") else FAILED
        for entry in getattr(result, kind, ()):
            test = entry[0] if isinstance(entry, tuple) else entry
            is_subtest = type(test).__name__ == "_SubTest"
            if hasattr(test, "id") and not (is_subtest and outcome == SKIPPED):
                outcomes[(test.test_case if is_subtest else test).id()] = outcome
    for test_id in run.started + sorted(outcomes.keys() - set(run.started)):
        run.add(*split_id(test_id), outcomes.get(test_id, PASSED))
    run.started = []
    run.is_complete = True


def watch_unittest(unittest: Any) -> None:
    @wrap(unittest.TestResult, "startTest")
    def start_test(original: Any, result: Any, test: Any) -> Any:
        run = Run.current
        if run and run.test is None:
            run.test = test
            run.started.append(str(test.id() if hasattr(test, "id") else test))
        return original(result, test)

    @wrap(unittest.TestResult, "stopTest")
    def stop_test(original: Any, result: Any, test: Any) -> Any:
        if Run.current and Run.current.test is test:
            Run.current.test = None
        return original(result, test)

    @wrap(unittest.TextTestRunner, "run")
    def run_tests(original: Any, *arguments: Any, **options: Any) -> Any:
        with reporting() as run:
            result = original(*arguments, **options)
            if run:
                add_unittest_result(run, result)
            return result

    # This also covers loading the tests, and runners that are not a TextTestRunner.
    @wrap(unittest.TestProgram, "__init__")
    def main(original: Any, program: Any, *arguments: Any, **options: Any) -> None:
        with reporting() as run:
            try:
                original(program, *arguments, **options)
            finally:
                if run and not run.is_complete and hasattr(program, "result"):
                    add_unittest_result(run, program.result)


def watch_doctest(doctest: Any) -> None:
    @wrap(doctest.DocTestRunner, "run")
    def run_docstring(original: Any, runner: Any, test: Any, *rest: Any, **options: Any) -> Any:
        if not test.examples:
            return original(runner, test, *rest, **options)
        is_alone = Run.current is None
        with reporting() as run:
            if not run:
                return original(runner, test, *rest, **options)
            run.test = test
            try:
                result = original(runner, test, *rest, **options)
            finally:
                run.test = None
            is_skipped = all(example.options.get(doctest.SKIP) for example in test.examples)
            is_text_file = test.name == os.path.basename(test.filename or "")
            suite, name = ("", test.name) if is_text_file else split_id(test.name)
            run.add(suite or "doctest", name,
                    FAILED if result.failed else SKIPPED if is_skipped else PASSED)
            run.is_complete |= is_alone
            return result

    @wrap(doctest, "_test")
    def main(original: Any) -> Any:
        with reporting() as run:
            status = original()
            if run:
                run.is_complete = True
            return status


def watch_pytest(module: Any) -> None:
    """Asks for the report in a way that yields to the project's own --junitxml, and that the
    programs which its tests start do not inherit."""
    options = os.environ.get("PYTEST_ADDOPTS", "")
    if PYTEST_OPTION in options:
        os.environ["PYTEST_ADDOPTS"] = options.replace(PYTEST_OPTION, "").strip()

    @wrap(module, "_prepareconfig")
    def prepare(original: Any, *arguments: Any, **options: Any) -> Any:
        if Run.current:
            return original(*arguments, **options)
        run = Run("python")
        try:
            config = original(*arguments, **options)
        except BaseException as error:
            run.is_complete = not isinstance(error, SystemExit) or bool(error.code)
            run.end()
            raise
        run.is_complete = True
        config.add_cleanup(run.end)
        atexit.register(run.end)
        if not getattr(config.option, "xmlpath", "absent"):
            config.option.xmlpath = f"{REPORTS}/pytest-{os.urandom(6).hex()}.xml"
        return config


WATCHERS = {"unittest": watch_unittest, "doctest": watch_doctest, "_pytest.config": watch_pytest}


class RunnerLoader(SourceFileLoader):
    is_importing = False

    def exec_module(self, module: Any) -> None:
        self.is_importing = True
        super().exec_module(module)
        self.is_importing = False
        # A project may have a module of its own by such a name.
        with contextlib.suppress(AttributeError):
            WATCHERS[self.name](module)

    def get_code(self, fullname: str) -> Any:
        # `python -m doctest` would run a copy of the module that is never imported.
        if fullname == "doctest" and not self.is_importing:
            return compile("import doctest, sys; sys.exit(doctest._test())", "<doctest>", "exec")
        return super().get_code(fullname)


def find_runner(own_finder: Any, name: str, path: Any) -> Any:
    for finder in sys.meta_path:
        spec = finder is not own_finder and hasattr(finder, "find_spec") \
            and finder.find_spec(name, path)
        if spec:
            if type(spec.loader) is SourceFileLoader:
                spec.loader = RunnerLoader(name, spec.loader.path)
            return spec
    return None
