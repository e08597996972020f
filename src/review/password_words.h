// What the words of a command or a sentence say about passwords: which names hold one, and which
// values could be one.

#pragma once

#include <string_view>

namespace mayfly::review {

enum class NameHolds {
  nothing,
  maybe_secret,  // "token" and "pass" have other meanings too.
  password,
};

// For a variable, an option with its dashes, a header or a plain word.
NameHolds what_name_holds(std::string_view name);

// It mixes letters with digits or signs, or is a long number, and is no path or file's name.
bool looks_like_password(std::string_view value);

// "true", "None" or "0".
bool is_constant(std::string_view value);

bool is_path(std::string_view value);

// A word that is likely to follow "--password" in a sentence about that option.
bool is_common_word(std::string_view value);

// The same after "the password is", where "hashed" and "visible" are likely too.
bool is_predicate(std::string_view value);

// Whether `word` is among those between the spaces of `list`.
bool is_listed(std::string_view word, std::string_view list);

}  // namespace mayfly::review
