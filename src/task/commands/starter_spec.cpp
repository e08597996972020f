#include "task/commands/starter_spec.h"

#include <array>
#include <set>

#include <fmt/core.h>

#include "model/spec/layers.h"
#include "os/path.h"

namespace mayfly::task {
namespace {

struct Sign {
  std::string_view kind;  // Only the first sign of a kind counts.
  const char* file;
  std::string_view holding;  // Text that the file has; "\n" stands for the start of a line.
  std::string_view check;
};

// A project's own test script or make target comes first, and stands for all the rest.
constexpr std::string_view whole_project = "whole";

constexpr std::array<Sign, 16> signs{{
    {whole_project, "scripts/test", "", "scripts/test"},
    {whole_project, "Makefile", "\ntest:", "make test"},
    {whole_project, "Makefile", "\ncheck:", "make check"},
    {"node", "package.json", "\"test\"", "npm test"},
    {"rust", "Cargo.toml", "", "cargo test"},
    {"go", "go.mod", "", "go test ./..."},
    {"python", "pytest.ini", "", "python3 -m pytest"},
    {"python", "pyproject.toml", "pytest", "python3 -m pytest"},
    {"python", "conftest.py", "", "python3 -m pytest"},
    {"python", "tests/conftest.py", "", "python3 -m pytest"},
    {"python", "pyproject.toml", "", "python3 -m unittest"},
    {"python", "setup.py", "", "python3 -m unittest"},
    {"java", "pom.xml", "", "mvn -B test"},
    {"java", "gradlew", "", "./gradlew test"},
    {"native", "CMakeLists.txt", "",
     "cmake -B build && cmake --build build && ctest --test-dir build"},
    {"native", "meson.build", "", "meson setup build && meson test -C build"},
}};

struct Installer {
  const char* file;
  std::string_view run;
  std::string_view group;
};

// For each group, the first that is found.
constexpr auto installers = std::to_array<Installer>({
    {"package-lock.json", "npm ci", "@npm"},
    {"pnpm-lock.yaml", "pnpm install --frozen-lockfile", "@npm"},
    {"uv.lock", "uv sync --frozen", "@pip"},
    {"requirements.txt", "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
     "@pip"},
    {"Cargo.lock", "cargo fetch --locked", "@cargo"},
    {"go.sum", "go mod download", "@go"},
});

constexpr std::string_view setup_section = R"(
# Runs first, and its result is reused until a file that it read changes. A group stands for the
# registry in your own settings, read-only. It needs `mayfly trust`.
[setup]
run = {}
allow = [{}]
)";

constexpr std::string_view heading =
    R"(# What Mayfly's tasks in this repository may do, and what their work must pass.
# `mayfly plan` shows the effect.
version = 1

[workspace]
# write = ["src/", "tests/"]    # a change anywhere else is rejected
# protect = [".github/"]        # a change here is rejected
# hide = ["infra/"]             # absent from the workbench, history included
)";

constexpr std::string_view no_check = R"(
# No test command was found. Without a check, any work that passes the gates is accepted.
# [[check]]
# run = "make test"
)";

bool is_present(const os::Dir& repository, const Sign& sign) {
  const Result<std::string> content = repository.read_file(sign.file, mebibyte);
  // `npm init` writes a test script that only fails.
  return content && ("\n" + *content).find(sign.holding) != std::string::npos &&
         content->find("Error: no test specified") == std::string::npos;
}

// unittest looks for test*.py, and only goes down into packages. Adds the options with which it
// finds the tests in `path`; `start` is the nearest directory above that is no package.
void add_discovery_options(const os::Dir& folder, const std::string& path, std::string start,
                           std::set<std::string>& options) {
  constexpr size_t max_depth = 5;
  if (!folder.contains("__init__.py")) start = path;
  const std::string from = start.empty() ? "" : " -s " + shell_quoted(start);
  for (const std::string& name : folder.list().value_or(Strings())) {
    if (name.starts_with("test") && name.ends_with(".py")) {
      options.insert(from);
    } else if (name.ends_with("_test.py")) {
      options.insert(from + " -p '*_test.py'");
    }
    const Result<os::Dir> below = folder.open_dir(name);
    if (!below || name.starts_with('.') || split(path, '/').size() == max_depth) continue;
    const bool may_have_tests = name == "tests" || name == "test" || name == "src" ||
                                name == "unit" || name == "integration" ||
                                below->contains("__init__.py");
    if (may_have_tests) add_discovery_options(*below, os::join(path, name), start, options);
  }
}

Strings commands_for(const os::Dir& repository, const Sign& sign, bool has_venv) {
  std::string command =
      (has_venv && sign.kind == "python" ? ".venv/bin/" : "") + std::string(sign.check);
  if (!command.ends_with("unittest")) return {command};
  if (repository.open_dir("src") && !repository.contains("src/__init__.py"))
    command.insert(0, "PYTHONPATH=src ");
  std::set<std::string> options;
  add_discovery_options(repository, "", "", options);
  Strings commands;
  for (const std::string& option : options)
    commands.push_back(option.empty() ? command : fmt::format("{} discover{}", command, option));
  return commands;
}

void add_setup(const os::Dir& repository, StarterSpec& spec) {
  Strings commands;
  Strings groups;
  for (const Installer& installer : installers) {
    const std::string group = toml_quoted(installer.group);
    if (!repository.contains(installer.file) || (!groups.empty() && groups.back() == group))
      continue;
    commands.emplace_back(installer.run);
    groups.push_back(group);
  }
  if (commands.empty()) return;
  spec.setup = joined(commands, " && ");
  spec.text += fmt::format(setup_section, toml_quoted(spec.setup), joined(groups, ", "));
}

}  // namespace

StarterSpec starter_spec(const os::Dir& repository) {
  StarterSpec spec{std::string(heading)};
  add_setup(repository, spec);
  const bool has_venv = spec.text.find("\"@pip\"") != std::string::npos;
  std::string_view last_kind;
  for (const Sign& sign : signs) {
    if (last_kind == whole_project || last_kind == sign.kind || !is_present(repository, sign))
      continue;
    last_kind = sign.kind;
    for (const std::string& command : commands_for(repository, sign, has_venv)) {
      spec.checks.push_back(command);
      spec.text += fmt::format(
          "\n# From {}. It runs in a fresh workbench, with no network.\n[[check]]\nrun = {}\n",
          sign.file, toml_quoted(command));
    }
  }
  if (spec.checks.empty()) spec.text += no_check;
  return spec;
}

}  // namespace mayfly::task
