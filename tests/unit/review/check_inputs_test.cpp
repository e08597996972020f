#include "review/check_inputs.h"

#include <gmock/gmock.h>

#include "review/weakening/test_files.h"
#include "review/work_diffs.h"

namespace mayfly::review {
namespace {

Strings inputs_of(const std::string& command, const FileTexts& base, const FileTexts& written) {
  return modified_inputs({.run = shell_command(command)}, diff_of(base, written), std::nullopt);
}

TEST(ModifiedInputs, CountsEditsToTestsAndNewSteeringFiles) {
  const WorkDiff diff = diff_of(
      {{"src/date.c", "a"}, {"tests/old.py", "a"}, {"lib/date_test.go", "a"}, {"pkg/a.py", "a"}},
      {{"src/date.c", "b"},
       {"tests/new_test.py", "b"},
       {"tests/old.py", ""},
       {"lib/date_test.go", "b"},
       {"pkg/conftest.py", "b"}});
  EXPECT_EQ(modified_inputs({}, diff, {}),
            (Strings{"lib/date_test.go", "pkg/conftest.py", "tests/old.py"}));
  EXPECT_EQ(modified_inputs({.inputs = Strings{"src/"}}, diff, {}),
            (Strings{"pkg/conftest.py", "src/date.c"}));
}

TEST(ModifiedInputs, TellsTestsFromProductCode) {
  for (const char* path : {"spec/a.rb", "test.py", "src/test/java/spec/A.java", "src/a.spec.ts",
                           "lib/a_spec.rb", "src/tests.rs"}) {
    EXPECT_TRUE(is_test_file(path)) << path;
  }
  for (const char* path :
       {"src/spec/a.c", "src/testing/a.ts", "src/web/test.py", "src/tool_spec.c", "latest.py"}) {
    EXPECT_FALSE(is_test_file(path)) << path;
  }
}

TEST(ModifiedInputs, FollowsTheRecipe) {
  const FileTexts base{
      {"Makefile",
       "RUN = sh tools/run.sh\ninclude rules.make\ntest: style\n\t@$(RUN)\n\t$(MAKE) -C sub\n"
       "\tsh src/app.sh | cmp - golden\n\tpython3 app.py\nrelease:\n\tsh tools/release.sh\n"},
      {"rules.make", "style:\n\tflake8 --config=conf/style.ini scripts/linted.py\n"},
      {"tools/run.sh",
       ". \"$(dirname \"$0\")/common.sh\"\nout=$(sh greet.sh)\nnpm test\nsh tests/all.sh\n"},
      {"tests/all.sh", "sh program.sh || exit 1\n"},
      {"sub/Makefile", "all:\n\t./go.sh 2>&1 | tail\n"},
      {"package.json",
       R"({"scripts": {"pretest": "node scripts/prepare.js", "test": "node main.js -c app.json && npm run more", "more": "tox"}})"},
      {"tox.ini", "[testenv]\ncommands = python {toxinidir}/ci/steps.py\n"},
      {"ci/steps.py", "subprocess.run(['sh', 'last.sh'])\n"}};
  for (const auto& [path, is_input] : std::map<std::string, bool>{{"tools/run.sh", true},
                                                                  {"tools/common.sh", true},
                                                                  {"rules.make", true},
                                                                  {"conf/style.ini", true},
                                                                  {"sub/go.sh", true},
                                                                  {"scripts/prepare.js", true},
                                                                  {"ci/steps.py", true},
                                                                  {"last.sh", true},
                                                                  {"src/app.sh", false},
                                                                  {"app.py", false},
                                                                  {"main.js", false},
                                                                  {"app.json", false},
                                                                  {"greet.sh", false},
                                                                  {"program.sh", false},
                                                                  {"scripts/linted.py", false},
                                                                  {"tools/release.sh", false}}) {
    FileTexts files = base;
    files.emplace(path, "old");
    EXPECT_EQ(inputs_of("make test", files, {{path, "new"}}).size(), is_input ? 1U : 0U) << path;
  }
}

TEST(ModifiedInputs, CountsNewFilesThatToolsObey) {
  const FileTexts base{
      {"Makefile", ".PHONY: docs\ntest: lint docs\n\tpython3 -m flake8\nlint:\ndocs:\n"},
      {"pkg/a.py", "a"}};
  for (const auto& [path, is_input] : std::map<std::string, bool>{{"test", true},
                                                                  {"lint/x", true},
                                                                  {"flake8.py", true},
                                                                  {"flake8/__main__.py", true},
                                                                  {".flake8", true},
                                                                  {"pkg/ruff.toml", true},
                                                                  {"docs/a.md", false},
                                                                  {"new/tsconfig.json", false},
                                                                  {"new/conftest.py", false},
                                                                  {"config.json", false}}) {
    EXPECT_EQ(inputs_of("make test", base, {{path, "new"}}).size(), is_input ? 1U : 0U) << path;
  }
}

TEST(ModifiedInputs, CountsSettingsThatAreOpenedOrExtended) {
  const FileTexts base{
      {".toolrc", "a"},
      {".unread", "a"},
      {"config.json", "a"},
      {"conf/strict.json", "a"},
      {"tsconfig.json", R"({"extends": "./conf/strict", "files": ["config.json"]})"}};
  const WorkDiff diff = diff_of(
      base, {{".toolrc", "b"}, {".unread", "b"}, {"config.json", "b"}, {"conf/strict.json", "b"}});
  EXPECT_EQ(modified_inputs({}, diff, {{".toolrc", "config.json"}}),
            (Strings{".toolrc", "conf/strict.json"}));
}

TEST(ModifiedInputs, PassesOverHarmlessEditsToManifests) {
  struct Row {
    const char* path;
    const char* before;
    const char* harmless;
    const char* harmful;
  };
  for (
      const Row& row : std::vector<Row>{
          {"package.json", R"({"version": "1", "scripts": {"test": "jest"}})",
           R"({"version": "2", "scripts": {"test": "jest", "start": "x"}, "dependencies": {"a": "1"}})",
           R"({"version": "1", "scripts": {"test": "true"}})"},
          {"Cargo.toml", "[package]\nversion = \"1\"\n",
           "[package]\nversion = \"2\"\n[dependencies]\na = \"1\"\n",
           "[package]\nversion = \"1\"\nautotests = false\n"},
          {"pyproject.toml", "[project]\ndependencies = [\n]\n",
           "[project]\ndependencies = [\n\"a\",\n]\n",
           "[project]\n[tool.ruff]\nignore = [\"F\"]\n"},
          {"pom.xml", "<project><version>1</version></project>",
           "<project><version>2</version><dependencies><dependency>a</dependency></dependencies></"
           "project>",
           "<project><skipTests>true</skipTests></project>"},
          {"CMakeLists.txt", "add_library(a a.c gone.c)\nadd_test(NAME t COMMAND t)\n",
           "add_library(a a.c\n src/fresh.c)\nadd_test(NAME t COMMAND t)\nadd_executable(fresh "
           "fresh.c a.c)\n",
           "add_library(a a.c fresh.c)\n"},
          {"Makefile", "O = a.o gone.o\ntest:\n\t./t\n",
           "O = a.o \\\n fresh.o\ntest:\n\t./t\nfresh.o: a.h\n\tcc -c $<\n",
           "O = a.o fresh.o\ntest:\n\t-./t\n"}}) {
    const auto inputs = [&](const char* after) {
      return inputs_of("true", {{row.path, row.before}, {"gone.c", "a"}},
                       {{row.path, after}, {"gone.c", ""}, {"src/fresh.c", "a"}});
    };
    EXPECT_EQ(inputs(row.harmless), Strings()) << row.path;
    EXPECT_EQ(inputs(row.harmful), Strings{row.path});
  }
}

}  // namespace
}  // namespace mayfly::review
