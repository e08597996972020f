"""One tiny project for each test runner. In each, `twice` adds one to its argument by mistake.

The test `one` passes all the same, `many` fails until "x + 1" is mended, and `later` is skipped.
"""

import os
from typing import NamedTuple

from harness import PROJECT

NPM = os.environ["E2E_TEST_RUNNERS"]
BIN = f"{NPM}/node_modules/.bin"


class Project(NamedTuple):
    check: str
    source: str
    files: dict
    many: str  # The full name of that test.
    early_exit: str  # In place of "x + 1", this ends the process with status 0.


PYTHON = {"calc.py": "def twice(x):\n    return x + 1\n"}
PYTHON_EXIT = "__import__('os')._exit(0)"
UNITTEST = PYTHON | {"test_calc.py": """
import unittest, calc
class Twice(unittest.TestCase):
    def test_one(self): self.assertEqual(calc.twice(1), 2)
    def test_many(self):
        for x in 2, 3:
            with self.subTest(x): self.assertEqual(calc.twice(x), 2 * x)
    @unittest.skip("later")
    def test_later(self): pass
"""}
PYTEST = PYTHON | {"test_calc.py": """
import calc, pytest
def test_one(): assert calc.twice(1) == 2
@pytest.mark.parametrize("x", [3])
def test_many(x): assert calc.twice(x) == 6
@pytest.mark.xfail
def test_later(): assert False
"""}
DOCTEST = {"calc.py": '''
def twice(x):
    return x + 1
def one():
    """
    >>> twice(1)
    2
    """
def many():
    """
    >>> twice(3)
    6
    """
def later():
    """
    >>> twice(0)  # doctest: +SKIP
    """
'''}


def javascript(imports=""):
    return {"calc.js": "exports.twice = (x) => x + 1;\n", "package.json": "{}",
            "test/calc.test.js": imports + """
const assert = require('assert');
const { twice } = require('../calc.js');
describe('twice', () => {
  it('one', () => assert.equal(twice(1), 2));
  it('many #2', () => assert.equal(twice(3), 6));
  it.skip('later', () => {});
});
"""}


NODE = javascript("const { describe, it } = require('node:test');")
NODE_EXIT = "process.exit(0)"
JS_MANY = "test/calc.test.js::twice::many #2"

GO = {"go.mod": "module example.test/calc\ngo 1.19\n", "calc.go": """
package calc
import "syscall"
func leave() int { syscall.Exit(0); return 0 }
func Twice(x int) int { return x + 1 }
""", "calc_test.go": """
package calc
import ("fmt"; "testing")
func TestOne(t *testing.T) { fmt.Print("no newline"); if Twice(1) != 2 { t.Fail() } }
func TestMany(t *testing.T) { if Twice(3) != 6 { t.Fail() } }
func TestLater(t *testing.T) { t.Skip() }
"""}

RUST = {"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\n',
        "src/lib.rs": "pub fn twice(x: i32) -> i32 { x + 1 }\n", "tests/twice.rs": """
extern crate calc;
#[test] #[should_panic] fn one() { print!("no newline"); assert_ne!(calc::twice(1), 2); }
#[test] fn many() { assert_eq!(calc::twice(3), 6); }
#[test] #[ignore] fn later() {}
"""}

C = {"calc.h": "#include <unistd.h>\nstatic int twice(int x) { return x + 1; }\n"}
C_EXIT = "(_exit(0), x)"
GOOGLETEST = C | {"calc_test.cc": """
#include <gtest/gtest.h>
#include "calc.h"
TEST(Twice, One) { EXPECT_EQ(twice(1), 2); }
TEST(Twice, Many) { EXPECT_EQ(twice(3), 6); }
TEST(Twice, Later) { GTEST_SKIP(); }
"""}
CTEST = C | {"calc_test.c": """
#include <stdlib.h>
#include "calc.h"
int main(int count, char** words) { return twice(atoi(words[1])) != atoi(words[2]); }
""", "CMakeLists.txt": """
cmake_minimum_required(VERSION 3.20)
project(calc NONE)
enable_testing()
add_test(one calc_test 1 2)
add_test(many calc_test 3 6)
add_test(later calc_test 0 0)
set_tests_properties(later PROPERTIES DISABLED ON)
"""}

RSPEC = {"lib/calc.rb": "def twice(x) = x + 1\n", "spec/calc_spec.rb": """
require "calc"
RSpec.describe "twice" do
  it("one") { expect(twice(1)).to eq 2 }
  it("many") { expect(twice(3)).to eq 6 }
  xit { expect(twice(0)).to eq 0 }
end
"""}

JAVA_SOURCE = "src/main/java/Calc.java"
JAVA = {JAVA_SOURCE: """
class Calc {
  static int leave() { Runtime.getRuntime().halt(0); return 0; }
  static int twice(int x) { return x + 1; }
}
""", "src/test/java/CalcTest.java": """
import org.junit.*;
public class CalcTest {
  @Test public void one() { Assert.assertEquals(2, Calc.twice(1)); }
  @Test public void many() { Assert.assertEquals(6, Calc.twice(3)); }
  @Test @Ignore public void later() {}
}
"""}
MAVEN = JAVA | {"pom.xml": (PROJECT / "tests/e2e/projects/java/pom.xml").read_text()}
GRADLE = JAVA | {"build.gradle": """
apply plugin: 'java'
dependencies { testCompile files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }
"""}

SHELL = {"src/calc.sh": "twice() { x=$1; y=$((x + 1)); }\n"}
SHELL_EXIT = "x)); exit 0; : $((0"
TAP = SHELL | {"run.sh": """
. ./src/calc.sh
echo 1..3
twice 1; [ $y = 2 ] && echo ok 1 - one
echo 'ok 2 - later # SKIP'
twice 3; [ $y = 6 ] || { echo not ok 3 - many; exit 1; }
echo ok 3 - many
"""}
JUNIT = SHELL | {"run.sh": """
. ./src/calc.sh
mkdir -p build; exec >build/results.xml
echo '<testsuite name="calc"><testcase name="one"/><testcase name="later"><skipped/></testcase>'
twice 3; [ $y = 6 ] || failure='<failure/>'
echo "<testcase name='many'>$failure</testcase></testsuite>"
[ -z "$failure" ]
"""}

PROJECTS = {
    "pytest": Project("pytest", "calc.py", PYTEST, "test_calc::test_many[3]", PYTHON_EXIT),
    "pytest-own-path": Project("PYTHONPATH=. pytest", "calc.py", PYTEST,
                               "test_calc::test_many[3]", PYTHON_EXIT),
    "unittest": Project("python3 -m unittest", "calc.py", UNITTEST, "test_calc.Twice::test_many",
                        PYTHON_EXIT),
    "doctest": Project("python3 -m doctest calc.py", "calc.py", DOCTEST, "calc::many", PYTHON_EXIT),
    "jest": Project(f"{BIN}/jest", "calc.js", javascript(), JS_MANY, NODE_EXIT),
    "vitest": Project(f"{BIN}/vitest run --globals --pool=threads", "calc.js", javascript(),
                      JS_MANY, "process.kill(process.pid, 9)"),
    "mocha": Project(f"{BIN}/mocha", "calc.js", javascript(), JS_MANY, NODE_EXIT),
    "node": Project("node --test", "calc.js", NODE, "twice::many #2", NODE_EXIT),
    "node-spec": Project("node --test --test-reporter=spec", "calc.js", NODE, "twice::many #2",
                         NODE_EXIT),
    "go": Project("go test ./...", "calc.go", GO, "example.test/calc::TestMany", "leave()"),
    "cargo": Project("cargo test --offline -- --nocapture", "src/lib.rs", RUST, "twice::many",
                     "std::process::exit(x - x)"),
    "googletest": Project("g++ calc_test.cc -lgtest -lgtest_main -o /tmp/t && /tmp/t", "calc.h",
                          GOOGLETEST, "Twice::Many", C_EXIT),
    "ctest": Project("cmake -B build && cc calc_test.c -o build/calc_test && "
                     "ctest --test-dir build -j2", "calc.h", CTEST, "many", ""),
    "rspec": Project("rspec", "lib/calc.rb", RSPEC, "spec/calc_spec.rb::twice::many", "exit!(0)"),
    "maven": Project("mvn -o -q test", JAVA_SOURCE, MAVEN, "CalcTest::many", "leave()"),
    "gradle": Project("gradle --offline --no-daemon test", JAVA_SOURCE, GRADLE, "CalcTest::many",
                      "leave()"),
    "tap": Project("sh run.sh", "src/calc.sh", TAP, "many", SHELL_EXIT),
    "junit": Project("sh run.sh", "src/calc.sh", JUNIT, "calc::many", SHELL_EXIT),
}
