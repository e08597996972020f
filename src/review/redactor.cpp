#include "review/redactor.h"

#include <algorithm>

#include "review/masking.h"
#include "review/password_words.h"
#include "review/typed_passwords.h"
#include "review/url_passwords.h"

namespace mayfly::review {
namespace {

constexpr size_t min_masked_word_size = 4;

void mask_word(std::string& text, std::string_view word) {
  const auto is_in_word = [&](size_t at) {
    return at < text.size() && run_of(Alphabet::alphanumeric, {&text[at], 1}) == 1;
  };
  for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
    if (word.size() >= min_own_secret_size ||
        ((at == 0 || !is_in_word(at - 1)) && !is_in_word(at + word.size()))) {
      text.replace(at, word.size(), word.size(), '*');
    }
  }
}

}  // namespace

void Redactor::add_own(const OwnSecrets& own) {
  for (const OwnSecret& secret : own) {
    if (std::ranges::count(own_, secret) > 0) continue;
    own_.push_back(secret);
    finder_.reset();
    const std::string& value = secret.text;
    if (value.size() < min_own_secret_size && !is_dummy_password(value)) add_word(value);
    // As it stands in a command's text.
    if (value.find('\'') != std::string::npos) add_word(replace_all(value, "'", R"('\'')"));
  }
}

void Redactor::add_typed(const std::string& value) {
  if (is_dummy_password(value)) return;
  if (looks_like_password(value)) {
    add_own({{"a password", value}});
  } else {
    add_word(value);
  }
}

void Redactor::add_word(const std::string& value) {
  if (value.size() >= min_masked_word_size && std::ranges::count(words_, value) == 0)
    words_.push_back(value);
}

std::string Redactor::redacted(std::string_view text) {
  std::string shown = masked(text, finder());
  for (const std::string& word : words_) mask_word(shown, word);
  for (const std::string_view password : find_typed_passwords(shown))
    std::fill_n(shown.begin() + (password.data() - shown.data()), password.size(), '*');
  return shown;
}

const SecretFinder& Redactor::finder() {
  if (!finder_) finder_.emplace(own_, patterns_);
  return *finder_;
}

std::string redacted(std::string_view text) {
  static Redactor of_no_task;
  return of_no_task.redacted(text);
}

}  // namespace mayfly::review
