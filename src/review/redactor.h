// Masks the text that Mayfly stores or shows about a task: what the secrets gate would find, and
// passwords as people type them.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/spec/gates.h"
#include "os/text.h"
#include "review/secret_finder.h"

namespace mayfly::review {

class Redactor {
 public:
  explicit Redactor(std::vector<SecretPattern> patterns = {}) : patterns_(std::move(patterns)) {}

  // These are masked from now on.
  void add_own(const OwnSecrets& own);

  // The same for a value that was masked in the task's spec, where it may have been a false alarm.
  void add_typed(const std::string& value);

  // Keeps the size. Redact first and shorten afterwards: half a secret is not recognised.
  std::string redacted(std::string_view text);

  // For a program's output, in which the look of a password is too common to go by.
  const SecretFinder& finder();

 private:
  void add_word(const std::string& value);

  std::vector<SecretPattern> patterns_;
  OwnSecrets own_;
  Strings words_;  // Too short or too plain for the finder, and masked only as whole words.
  std::optional<SecretFinder> finder_;
};

// For text of no task in particular.
std::string redacted(std::string_view text);

}  // namespace mayfly::review
