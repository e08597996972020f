// Finds secrets in bytes of any kind: a task's own, private keys, tokens of known formats,
// passwords in URLs, and what the user's patterns match. The secrets gate and the masking of logs
// both rest on this, so they cannot disagree.
//
// One pass looks each three bytes up in three small tables, which rule out nearly every position.
// What is found at a position depends on nothing that was found before it.

#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/spec/gates.h"
#include "model/spec/secret_pattern.h"
#include "review/token_formats.h"

namespace mayfly::review {

inline constexpr std::string_view own_secret_rule = "own-secret";
inline constexpr std::string_view private_key_rule = "private-key";

// A shorter value would be met by chance.
inline constexpr size_t min_own_secret_size = 8;

struct OwnSecret {
  std::string variable;
  std::string text;
  bool is_placeholder = false;

  bool operator==(const OwnSecret&) const = default;
};
using OwnSecrets = std::vector<OwnSecret>;

struct SecretMatch {
  std::string_view rule;
  std::string_view what;
  std::vector<std::string_view> parts;  // Of the text. A token's prefix is in none: it is public.
};

class SecretFinder {
 public:
  using Visitor = std::function<void(const SecretMatch&)>;

  // Where a scan of an unfinished text got to.
  struct ScanProgress {
    size_t settled;  // What follows may yet turn out to be part of a secret.
    size_t resume;   // The next scan starts here, and needs `context` bytes before it.
  };
  static constexpr size_t context = 96;

  explicit SecretFinder(const OwnSecrets& own = {}, std::span<const SecretPattern> patterns = {});

  // In the order of their beginnings, and then each pattern's. They may overlap; a task's own comes
  // first.
  void scan(std::string_view text, const Visitor& visit) const;
  ScanProgress scan_so_far(std::string_view text, size_t from, const Visitor& visit) const;

 private:
  class Pass;

  // A beginning to look for.
  struct Anchor {
    enum class Kind { own, own_in_base64, token, key, encoded, url };

    Kind kind;
    std::string text;
    const TokenFormat* format = nullptr;
    std::string_view rule;
    std::string what;
  };

  struct Pattern {
    std::string rule;
    std::string what;
    SecretRegex regex;
  };

  void add_own(const OwnSecret& secret);
  void add(Anchor anchor);

  std::vector<Anchor> anchors_;
  std::vector<Pattern> patterns_;

  // For each of the first three bytes: bit n stands for the anchors n, n + 64 and so on.
  std::array<std::array<uint64_t, 256>, 3> may_begin_{};
};

// Whether `name` is that of a built-in rule whose findings a spec can excuse.
bool is_excusable_secret_rule(std::string_view name);

}  // namespace mayfly::review
