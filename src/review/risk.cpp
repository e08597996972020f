#include "review/risk.h"

#include <algorithm>
#include <array>

#include "model/glob.h"

namespace mayfly::review {
namespace {

struct Kind {
  std::string_view risk;
  std::string_view patterns;
};

// Riskiest first.
constexpr std::array<Kind, 5> kinds{{
    {"runs in CI",
     "/.github/workflows/ /.github/actions/ /.gitlab-ci.yml /.circleci/ /.buildkite/ /.ci/ "
     "Jenkinsfile /azure-pipelines.yml /.travis.yml"},
    {"runs on your machine",
     ".envrc .vscode/ .idea/ .devcontainer/ .husky/ .githooks/ .pre-commit-config.yaml "
     "lefthook.yml .claude/ .cursor/ .mcp.json HEAD"},
    {"steers git or Mayfly", ".gitattributes .gitmodules mayfly.toml"},
    {"runs at build or install",
     "package.json .npmrc setup.py pyproject.toml build.rs Makefile GNUmakefile CMakeLists.txt "
     "configure Dockerfile build.gradle* pom.xml"},
    {"chooses dependencies",
     "*.lock package-lock.json pnpm-lock.yaml go.mod go.sum requirements*.txt Cargo.toml Gemfile"},
}};

}  // namespace

void rank_by_risk(std::vector<Change>& changes) {
  std::vector<Globs> matchers;
  matchers.reserve(kinds.size());
  for (const Kind& kind : kinds) {
    matchers.push_back(Globs::from_file(replace_all(kind.patterns, " ", "\n")));
  }
  for (Change& change : changes) {
    if (change.is_link) change.risk = "symbolic link";
    if (change.became_executable) change.risk = "new executable";
    const auto found = std::ranges::find_if(
        matchers, [&](const Globs& globs) { return globs.covers(change.path); });
    if (found != matchers.end()) {
      change.risk = kinds.at(static_cast<size_t>(found - matchers.begin())).risk;
    }
  }
  std::ranges::stable_sort(changes, {}, [](const Change& change) {
    return std::pair(change.risk.empty(), std::ranges::find(kinds, change.risk, &Kind::risk));
  });
}

}  // namespace mayfly::review
