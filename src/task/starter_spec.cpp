#include "task/starter_spec.h"

#include <array>

#include <fmt/core.h>

#include "model/spec_text.h"

namespace mayfly::task {
namespace {

struct Sign {
  std::string_view kind;  // Only the first sign of a kind counts.
  const char* file;
  std::string_view holding;  // Text that the file has; "\n" stands for the start of a line.
  std::string_view check;
};

// A project's own test script or make target comes first, and stands for all the rest.
constexpr std::string_view whole = "whole";

constexpr std::array<Sign, 16> signs{{
    {whole, "scripts/test", "", "scripts/test"},
    {whole, "Makefile", "\ntest:", "make test"},
    {whole, "Makefile", "\ncheck:", "make check"},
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

}  // namespace

StarterSpec starter_spec(const os::Dir& repository) {
  StarterSpec spec{std::string(heading)};
  std::string_view last_kind;
  for (const Sign& sign : signs) {
    if (last_kind == whole || last_kind == sign.kind || !is_present(repository, sign)) continue;
    last_kind = sign.kind;
    spec.checks.emplace_back(sign.check);
    spec.text += fmt::format(
        "\n# From {}. It runs in a fresh workbench, with no network.\n[[check]]\nrun = {}\n",
        sign.file, toml_quoted(sign.check));
  }
  if (spec.checks.empty()) spec.text += no_check;
  return spec;
}

}  // namespace mayfly::task
