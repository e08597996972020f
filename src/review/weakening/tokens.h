// The words, literals and symbols of a source file.

#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "review/weakening/source_text.h"

namespace mayfly::review::weakening {

using WordSet = std::set<std::string, std::less<>>;

enum class TokenKind { word, literal, symbol };

struct Token {
  TokenKind kind = TokenKind::symbol;
  std::string text;  // A string without its quotes; a number with its sign, and no suffix.
  size_t offset = 0;
  size_t line = 0;

  bool is_literal() const { return kind == TokenKind::literal; }

  // Whether it is one of the space-separated words or symbols.
  bool is(std::string_view choices) const;

  // 1 if it opens a bracket, -1 if it closes one.
  int nesting() const;
};

using Tokens = std::span<const Token>;

std::vector<Token> tokens_of(const SourceText& source);

// Those that begin in `span`.
Tokens tokens_in(Tokens tokens, Span span);

}  // namespace mayfly::review::weakening
