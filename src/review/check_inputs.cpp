#include "review/check_inputs.h"

#include "model/glob.h"

namespace mayfly::review {
namespace {

constexpr std::string_view tests = R"(
test/
tests/
testing/
spec/
specs/
__tests__/
__mocks__/
__snapshots__/
testdata/
e2e/
/t/
test_*
*_test.*
*_tests.*
*_unittest.*
*_spec.*
*.test.*
*.spec.*
*Test.*
*Tests.*
test.*
tests.*
run_tests*
run-tests*
runtests*
*test*.sh
*check*.sh
/scripts/test*
/scripts/check*
/script/test*
/.ci/
)";

// A change to one of these can change what a check runs.
constexpr std::string_view runner_files = R"(
Makefile
makefile
*.mk
CMakeLists.txt
meson.build
package.json
pyproject.toml
setup.cfg
setup.py
noxfile.py
Cargo.toml
pom.xml
build.gradle*
gradlew
mvnw
Rakefile
justfile
Taskfile.y*ml
)";

// Merely adding one of these can: a runner loads it, or prefers it to a file that it did load.
constexpr std::string_view steering_files = R"(
GNUmakefile
makefile
conftest.py
sitecustomize.py
usercustomize.py
pytest.ini
.pytest.ini
pytest.toml
tox.ini
/pyproject.toml
/setup.cfg
/pytest.py
/pytest/
/unittest.py
/unittest/
/.npmrc
/node_modules/.bin/
jest.config.*
vitest.config.*
vitest.workspace.*
playwright.config.*
.mocharc*
.rspec
phpunit.xml*
**/.cargo/config*
/.mvn/
/go.work
CTestCustom.cmake
)";

}  // namespace

Strings modified_inputs(const CheckSpec& check, const std::vector<Change>& changes) {
  const Globs steering = Globs::from_file(steering_files);
  const Globs inputs =
      check.inputs
          ? Globs(*check.inputs)
          : Globs::from_file(std::string(tests).append(runner_files).append(steering_files));
  Strings paths;
  for (const Change& change : changes) {
    const Globs& watched = change.status == ChangeKind::added ? steering : inputs;
    if (watched.covers(change.path)) paths.push_back(change.path);
  }
  return paths;
}

}  // namespace mayfly::review
