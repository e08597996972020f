#include "agents/token_files.h"

#include <algorithm>
#include <array>

#include "model/composition.h"
#include "os/dir.h"
#include "os/path.h"

namespace mayfly::agents {
namespace {

using Word = std::string_view;

constexpr auto token_folders =
    std::to_array<Word>({".aws", ".gnupg", ".ssh", "credentials", "secrets"});
constexpr auto token_words =
    std::to_array<Word>({"auth", "condarc", "credential", "credentials", "npmrc", "secret",
                         "secrets", "token", "tokens", "yarnrc"});
constexpr auto token_names = std::to_array<Word>({"pip.conf", "settings.xml"});

// "*" is every folder.
constexpr auto places =
    std::to_array<Word>({"bin", "conf", "etc", "envs/*", "installs/*/*/etc", "versions/node/*/etc",
                         "node-versions/*/installation/etc"});
constexpr auto settings_files = std::to_array<Word>({"config", "config.toml", ".git/config"});

bool has(const auto& words, Word word) {
  return std::ranges::find(words, word) != words.end();
}

// Looks in each folder that `pattern` leads to from `dir`, which is at `path` in the toolchain.
void search(const os::Dir& dir, const std::string& path, Word pattern, Strings& found) {
  const auto [first, rest] = cut(pattern, '/');
  const bool lists = first.empty() || first == "*";
  for (const std::string& name :
       lists ? dir.list().value_or(Strings()) : Strings{std::string(first)}) {
    if (!first.empty()) {
      if (!dir.contains(name)) continue;
      if (const auto inner = dir.open_dir(name)) search(*inner, os::join(path, name), rest, found);
    } else if (is_token_file(name, false) || is_token_file(name, true)) {
      struct stat status{};
      if (::fstatat(dir.fd(), name.c_str(), &status, 0) < 0) continue;
      const bool is_directory = S_ISDIR(status.st_mode);
      const bool is_program = !is_directory && (status.st_mode & S_IXUSR) != 0 &&
                              !file_looks_secret(name) && os::name_of(dir.path()).ends_with("bin");
      if (!is_program && is_token_file(name, is_directory)) found.push_back(os::join(path, name));
    }
  }
}

// Also in an inline table, as in `registry = { token = "..." }`.
bool holds_credential(Word line) {
  std::string spaced(line);
  std::ranges::replace_if(
      spaced, [](char c) { return Word("\"'{},[]\t\r").find(c) != Word::npos; }, ' ');
  spaced = replace_all(spaced, "=", " = ");
  const std::vector<Word> words = split(spaced, ' ');
  for (size_t at = 0; at < words.size(); ++at) {
    const bool is_key = at + 1 < words.size() && words[at + 1] == "=";
    const std::string name = replace_all(replace_all(words[at], "-", "_"), ".", "_");
    const bool has_userinfo = words[at].starts_with("http") && words[at].find('@') != Word::npos;
    if (has_userinfo || variable_looks_secret(is_key ? name : "", words[at])) return true;
  }
  return false;
}

}  // namespace

bool is_token_file(std::string_view name, bool is_directory) {
  if (is_directory) return has(token_folders, name);
  if (file_looks_secret(name) || has(token_names, name)) return true;
  std::string words = to_lower(name);
  std::ranges::replace_if(words, [](char c) { return c == '.' || c == '-'; }, '_');
  return std::ranges::any_of(split(words, '_'), [](Word word) { return has(token_words, word); });
}

std::string without_credentials(std::string_view settings) {
  std::string kept;
  bool is_in_env = false;
  while (!settings.empty()) {
    const Word line = settings.substr(0, std::min(settings.find('\n'), settings.size() - 1) + 1);
    settings.remove_prefix(line.size());
    const Word content = trim(line);
    if (content.starts_with('[')) {
      is_in_env = content.starts_with("[env]") || content.starts_with("[env.") ||
                  content.starts_with("[[env");
    }
    if (!is_in_env && !holds_credential(content)) kept += line;
  }
  return kept;
}

void find_token_files(Toolchain& toolchain) {
  const Result<os::Dir> root = os::Dir::open(toolchain.path);
  if (!root) return;
  search(*root, "", "", toolchain.hidden);
  for (const Word place : places) search(*root, "", place, toolchain.hidden);

  for (const Word file : settings_files) {
    const std::string name(file);
    const std::optional<struct stat> found = root->status(name).value_or(std::nullopt);
    if (!found || !S_ISREG(found->st_mode) || (found->st_mode & S_IXUSR) != 0) continue;
    const Result<std::string> text = root->read_file(name, max_settings_size);
    std::string kept = without_credentials(text.value_or(""));
    if (text && kept == *text) continue;
    if (text && toolchain.kind == Toolchain::Kind::copy_on_write) {
      toolchain.rewritten[name] = std::move(kept);
    } else {
      toolchain.hidden.push_back(name);
    }
  }
}

}  // namespace mayfly::agents
