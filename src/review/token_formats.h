// What the tokens of the common services look like: a fixed beginning, then a body of random
// characters. Everything is matched by hand, so there is nothing to compile at a start.

#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "review/alphabet.h"

namespace mayfly::review {

// Tells a token's body from an identifier, and from what documentation puts in its place.
bool looks_random(Alphabet alphabet, std::string_view body);

struct TokenFormat {
  enum class Start {
    anywhere,
    word,   // The prefix is short enough to be met inside other words.
    label,  // It is the name of a setting, whose value is the token.
  };

  std::string_view rule;
  std::string_view what;
  std::string_view prefixes;  // Between spaces, each of three bytes or more.
  Alphabet alphabet;
  size_t least;  // Of the body. If these are equal, a longer word is no token.
  size_t most;
  Start start = Start::anywhere;
  bool (*confirm)(std::string_view body) = nullptr;
  bool may_be_of_one_case = false;  // Its body is short, and its prefix is met nowhere else.
};

// For a body of the format's length and alphabet.
bool is_token(const TokenFormat& format, std::string_view body);

inline constexpr std::string_view placeholder_rule = "placeholder";

std::span<const TokenFormat> token_formats();

}  // namespace mayfly::review
