#include "sandbox/path_selection.h"

#include <fnmatch.h>

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "os/dir.h"
#include "os/path.h"
#include "sandbox/file_tests.h"
#include "sandbox/layouts.h"
#include "sandbox/settings_filter.h"

namespace mayfly::sandbox {
namespace {

// One word of a layout. Those that name another layout are expanded only where they apply.
struct LayoutRule {
  enum class Action { show, hide, apply_layout, test, rewrite };

  std::string_view path;  // What is left of it, from the folder at hand.
  Action action = Action::show;
  std::string_view argument;
  bool is_literal = false;

  std::string_view first_part() const { return cut(path, '/').first; }

  bool has_wildcard() const {
    return !is_literal && first_part().find_first_of("*?[") != std::string_view::npos;
  }
};
using LayoutRules = std::vector<LayoutRule>;

void add_layout_rules(std::string_view layout, LayoutRules& rules) {
  using enum LayoutRule::Action;
  for (const std::string_view word : split(rules_of_layout(layout), ' ')) {
    const size_t sign = word.find_first_of("=:~");
    if (word.starts_with('+')) {
      add_layout_rules(word.substr(1), rules);
    } else if (word.starts_with('!')) {
      rules.push_back({word.substr(1), hide});
    } else if (sign == std::string_view::npos) {
      rules.push_back({word, show});
    } else {
      const auto action = word[sign] == '=' ? apply_layout : word[sign] == ':' ? test : rewrite;
      rules.push_back({word.substr(0, sign), action, word.substr(sign + 1)});
    }
  }
}

// A rule, ready to be tried on each name in one folder.
struct NameMatcher {
  const LayoutRule* rule;
  std::string part;
  bool has_wildcard;

  bool matches(const std::string& name) const {
    return has_wildcard ? ::fnmatch(part.c_str(), name.c_str(), 0) == 0 : part == name;
  }
};

// What the rules say of one entry.
struct EntryRuling {
  const LayoutRule* own = nullptr;
  LayoutRules beneath;
};

EntryRuling rule_on(const std::string& name, std::span<const NameMatcher> matchers) {
  EntryRuling ruling;
  for (const NameMatcher& matcher : matchers) {
    if (!matcher.matches(name)) continue;
    LayoutRule rule = *matcher.rule;
    rule.path = cut(rule.path, '/').second;
    if (!rule.path.empty()) {
      ruling.beneath.push_back(rule);
      continue;
    }
    ruling = {matcher.rule};
    if (rule.action == LayoutRule::Action::apply_layout) {
      add_layout_rules(rule.argument, ruling.beneath);
    }
  }
  return ruling;
}

class Selector {
 public:
  explicit Selector(const SelectionOptions& options) : options_(options) {}

  // `folder` is at `path`. Returns whether anything in it is to be seen.
  Result<bool> visit(const os::Dir& folder, const std::string& path, const LayoutRules& rules,
                     bool is_shown) {
    std::vector<NameMatcher> matchers;
    for (const LayoutRule& rule : rules) {
      matchers.push_back({&rule, std::string(rule.first_part()), rule.has_wildcard()});
    }
    Strings names;
    if (!is_shown || std::ranges::any_of(matchers, &NameMatcher::has_wildcard)) {
      names = TRY(folder.list());
    } else {
      for (const NameMatcher& matcher : matchers) {
        if (std::ranges::count(names, matcher.part) == 0 && folder.contains(matcher.part)) {
          names.push_back(matcher.part);
        }
      }
    }
    bool has_any = is_shown || names.empty();
    for (const std::string& name : names) {
      has_any |= judge({folder, name, os::join(path, name)}, rule_on(name, matchers), is_shown);
    }
    return has_any;
  }

  PathSelection selection;

 private:
  struct Place {
    const os::Dir& folder;
    const std::string& name;
    std::string path;
  };

  // Returns whether any of the entry is to be seen.
  bool judge(const Place& entry, const EntryRuling& ruling, bool is_parent_shown) {
    using enum LayoutRule::Action;
    bool is_shown = is_parent_shown;
    if (const LayoutRule* own = ruling.own) {
      if (own->action == rewrite && rewrite_file(entry, own->argument)) return true;
      is_shown = own->action == show || (own->action == rewrite && is_kept_link(entry)) ||
                 (own->action == test && passes_file_test(own->argument, entry.folder, entry.name));
    }
    const size_t hidden_before = selection.mask.hidden.size();
    bool is_seen = is_shown;
    if (!ruling.beneath.empty()) {
      const Result<os::Dir> inner = options_.follows_links
                                        ? os::Dir::open(entry.folder.path(entry.name))
                                        : entry.folder.open_dir(entry.name);
      if (inner) {
        is_seen = visit(*inner, entry.path, ruling.beneath, is_shown).value_or(false);
      } else if (is_kept_link(entry)) {
        is_seen = is_shown = true;
      } else if (inner.error().system_error != ENOTDIR) {
        is_seen = false;
      }
    }
    if (!is_seen) {
      selection.mask.hidden.resize(hidden_before);
      selection.mask.hidden.push_back(entry.path);
    } else if (is_shown && !is_parent_shown) {
      selection.shown.push_back(entry.path);
    }
    return is_seen;
  }

  std::optional<struct stat> status_of(const Place& entry) const {
    struct stat found{};
    const int flags = options_.follows_links ? 0 : AT_SYMLINK_NOFOLLOW;
    if (::fstatat(entry.folder.fd(), entry.name.c_str(), &found, flags) < 0) return std::nullopt;
    return found;
  }

  bool is_kept_link(const Place& entry) const {
    const std::optional<struct stat> found = status_of(entry);
    return found && S_ISLNK(found->st_mode);
  }

  // False if it is no file that can be rewritten.
  bool rewrite_file(const Place& entry, std::string_view format) {
    const std::optional<struct stat> found = status_of(entry);
    if (!found || !S_ISREG(found->st_mode) ||
        (options_.is_public_only && (found->st_mode & S_IROTH) == 0)) {
      return false;
    }
    const std::string file = entry.folder.path(entry.name);
    const auto text = os::read_file_if_present(file, max_settings_size).value_or(std::nullopt);
    if (!text) return false;
    std::string kept = filter_settings(format, file, *text);
    if (kept == *text) {
      selection.shown.push_back(entry.path);
    } else {
      selection.mask.rewritten[entry.path] = std::move(kept);
    }
    return true;
  }

  const SelectionOptions& options_;
};

}  // namespace

Result<PathSelection> select_parts(const std::string& folder, std::string_view layout,
                                   const SelectionOptions& options) {
  LayoutRules rules;
  add_layout_rules(layout, rules);
  for (const std::string_view path : options.granted) {
    if (path == folder || !os::is_within(path, folder)) continue;
    rules.push_back({.path = path.substr(folder.size() + 1), .is_literal = true});
  }
  Selector selector(options);
  const os::Dir top = TRY(os::Dir::open(folder));
  TRY(selector.visit(top, "", rules, false));
  return std::move(selector.selection);
}

}  // namespace mayfly::sandbox
