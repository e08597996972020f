#include "review/weakening/manifests.h"

#include <map>

#include <nlohmann/json.hpp>

#include "model/json_parsing.h"
#include "os/path.h"
#include "review/weakening/line_changes.h"
#include "review/weakening/pattern.h"
#include "review/weakening/test_files.h"

namespace mayfly::review::weakening {
namespace {

// Each of these gives what is left of a file without its harmless parts.

std::map<std::string, std::string> package_settings(std::string_view text,
                                                    const WordSet& used_scripts) {
  static const Pattern metadata(
      R"(\w*[dD]ependencies\w*|name|version|description|keywords|authors?|contributors|maintainers|)"
      R"(license|homepage|repository|bugs|funding|engines|files|main|module|browser|types|typings|)"
      R"(exports|imports|bin|man|type|private|sideEffects|publishConfig|packageManager)");
  static const Pattern checking_script(R"(test|lint|check|^pre|^post|install)");
  // A dependency from the repository itself can take the place of a tool.
  static const Pattern local_tool(
      R"re("(?:jest|vitest|mocha|chai|eslint|typescript)":"(?:file|link|npm):[^"]*")re");
  const Json package = parse_json(text, 32);
  if (!package.is_object()) return {{"", std::string(text)}};
  std::map<std::string, std::string> settings;
  for (const auto& member : package.items()) {
    if (member.key() == "scripts" && member.value().is_object()) {
      for (const auto& script : member.value().items()) {
        if (used_scripts.contains(script.key()) || checking_script.is_in(script.key())) {
          settings["scripts " + script.key()] = json_text(script.value());
        }
      }
    } else if (const std::string value = json_text(member.value());
               !metadata.is_all_of(member.key()) || local_tool.is_in(value)) {
      settings[member.key()] = value;
    }
  }
  return settings;
}

// TOML or INI. It goes by lines, so that one rule serves both.
Strings table_settings(std::string_view text) {
  static const Pattern header(R"(^\[+([\w.:"' ()=,-]+)\]+ *(?:#.*)?$)");
  static const Pattern key(R"(^([\w."-]+) *=)");
  static const Pattern harmless(
      R"(^(?:(?:workspace\.|target\..*\.)?(?:dev-|build-)?dependencies|(?:workspace\.)?package|features|badges|)"
      R"(bin|example|bench|workspace\.(?:members|resolver)|project|build-system|dependency-groups|metadata|options|)"
      R"(tool\.(?:poetry|setuptools\w*|flit|uv|pdm|bumpversion|towncrier|hatch\.(?:version|build|metadata)))(?:\.|$))");
  static const Pattern exception(R"(pytest11|^package\.(?:autotests|build)$|^tool\.pdm\.scripts)");
  Strings settings;
  std::string section;
  std::string name;
  bool is_kept = true;
  for (const std::string_view line : trimmed_lines(text)) {
    if (line.empty() || line[0] == '#') continue;
    const std::optional<Match> opened = header.find(line);
    const std::optional<Match> assigned = key.find(line);
    if (opened) section = (*opened)[1].substr(0, 100);
    if (opened || assigned) {
      name = opened ? section
                    : section + (section.empty() ? "" : ".") += (*assigned)[1].substr(0, 100);
      is_kept = !harmless.is_in(name) || exception.is_in(name);
    }
    if (is_kept) settings.push_back(name + " " += line);
  }
  return settings;
}

std::string without_metadata(std::string_view name, std::string_view text) {
  static const Pattern maven(
      R"((?s)<!--.*?(?:-->|$)|<dependency>.*?(?:</dependency>|$)|<developers>.*?(?:</developers>|$)|)"
      R"(</?(?:dependencies|dependencyManagement)>|<(?:[\w.-]*[vV]ersion|name|description|url|tag)>[^<]*</[\w.-]+>)");
  static const Pattern gradle(
      R"((?m)^\s*(?://|(?:\w*[iI]mplementation|api|\w*[cC]ompileOnly|\w*[rR]untimeOnly|version|group|description)\b)[^\n{;]*$)");
  static const Pattern setup_py(
      R"((?m)#.*|\b(?:\w+_requires?|classifiers|packages|py_modules|keywords) *= *\[[^\[\]]*\],?|)"
      R"(\b(?:version|description|url|author\w*|license|python_requires) *= *["'][^"'\n]*["'],?)");
  static const Pattern build_script(
      R"((?m)(?:^|\s)#.*|\b(?i:version) *[:?]?[=: ] *["']?\d[\w.-]*["']?|\bfind_package\([^()]*\))");
  if (name == "pom.xml") return maven.replace(text, " ");
  if (name.starts_with("build.gradle")) return gradle.replace(text, " ");
  return (name == "setup.py" ? setup_py : build_script).replace(text, " ");
}

// Without the words that name one of these sources, and the rules and commands that build one.
Strings build_words(std::string_view text, const WordSet& stems) {
  static const Pattern own_target(
      R"((?m)\b(?:add_(?:executable|test|library)|target_\w+|gtest_discover_tests)\(\s*(?:NAME +)?([\w.-]+)[^()]*\)|)"
      R"(^([\w./$()-]+) *:[^=\n].*(?:\n\t.*)*)");
  static const Pattern word(R"([^\s,'"()\[\]]+)");
  static const Pattern file(R"((?:[\w.${}-]*/)*([\w-]+)(?:\.\w+)?)");
  std::string rest = replace_all(text, "\\\n", " ");
  for (const Match& match : own_target.find_all(rest)) {
    if (!stems.contains(file_stem(match[1].empty() ? match[2] : match[1]))) continue;
    std::fill_n(rest.begin() + static_cast<ptrdiff_t>(offset_in(rest, match[0])), match[0].size(),
                ' ');
  }
  Strings words;
  for (const Match& match : word.find_all(rest)) {
    if (!file.is_all_of(match[0]) || !stems.contains(file_stem(match[0])))
      words.emplace_back(match[0]);
  }
  return words;
}

}  // namespace

ManifestEdits::ManifestEdits(const WorkDiff& diff, WordSet used_scripts)
    : used_scripts_(std::move(used_scripts)) {
  for (const FileEdit& edit : diff.edits) {
    const Language language = language_of(edit.path);
    const std::string_view stem = file_stem(edit.path);
    // A file called exit.c must not make that word harmless.
    if (language == Language::other || language == Language::shell ||
        is_one_of(stem, "true exit echo test check all")) {
      continue;
    }
    if (edit.status == ChangeKind::added) added_stems_.emplace(stem);
    // A test that is taken off a list no longer runs, also when its file is put back.
    if (edit.status == ChangeKind::deleted && !is_test_file(edit.path))
      removed_stems_.emplace(stem);
  }
}

bool ManifestEdits::is_harmless(const FileEdit& edit) const {
  static const Pattern build_file(
      R"(\w*[mM]akefile(?:\.\w+)?|.*\.(?:mk|cmake)|CMakeLists\.txt|meson\.build|setup\.py|pom\.xml|build\.gradle.*|build\.sh)");
  if (edit.status != ChangeKind::modified || edit.before.empty() || edit.after.empty())
    return false;
  const std::string_view name = os::name_of(edit.path);
  if (name == "package.json") {
    return package_settings(edit.before, used_scripts_) ==
           package_settings(edit.after, used_scripts_);
  }
  if (is_one_of(name, "Cargo.toml pyproject.toml setup.cfg")) {
    return table_settings(edit.before) == table_settings(edit.after);
  }
  if (!build_file.is_all_of(name)) return false;
  const std::string before = without_metadata(name, edit.before);
  const std::string after = without_metadata(name, edit.after);
  // A file that moved to another folder is in both sets.
  return build_words(before, removed_stems_) == build_words(after, added_stems_);
}

}  // namespace mayfly::review::weakening
