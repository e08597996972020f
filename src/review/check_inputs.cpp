#include "review/check_inputs.h"

#include "model/glob.h"
#include "os/path.h"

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

// A file that the command names may as well be the code under test, so its name has to tell.
Globs default_inputs(const CheckSpec& check) {
  std::string patterns = std::string(tests).append(runner_files).append(steering_files);
  const Globs telling({"*test*.*", "*check*", "*verif*", "*validat*", "*lint*", "ci", "ci.*"});
  for (const std::string& word : command_words(check.run)) {
    if (telling.match(word, false).value_or(false)) patterns += os::absolute(word, "/") + "\n";
  }
  return Globs::from_file(patterns);
}

}  // namespace

Strings modified_inputs(const CheckSpec& check, const std::vector<Change>& changes) {
  const Globs steering = Globs::from_file(steering_files);
  const Globs inputs = check.inputs ? Globs(*check.inputs) : default_inputs(check);
  Strings paths;
  for (const Change& change : changes) {
    const Globs& watched = change.status == ChangeKind::added ? steering : inputs;
    if (watched.covers(change.path)) paths.push_back(change.path);
  }
  return paths;
}

}  // namespace mayfly::review
