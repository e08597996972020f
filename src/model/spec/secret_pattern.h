// The regular expression of an entry of gates.patterns, compiled.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "os/error.h"

namespace re2 {
class RE2;
}

namespace mayfly {

inline constexpr size_t max_secret_patterns = 64;
inline constexpr size_t max_secret_regex_size = 1024;

class SecretRegex {
 public:
  struct Match {
    std::string_view whole;
    std::string_view secret;  // The group named "secret" if there is one, or else the whole.
  };

  // The error's message goes on from the regex's name: "is not valid".
  static Result<SecretRegex> compile(const std::string& regex);

  // The first that begins at `from` or later. No match spans lines.
  std::optional<Match> find(std::string_view text, size_t from) const;

  // False only if no match begins with `text`, nor `text` with a match.
  bool may_begin(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
  int secret_group_ = 0;

  // Every match sorts between these. An empty `highest_` is no bound.
  std::string lowest_;
  std::string highest_;
};

}  // namespace mayfly
