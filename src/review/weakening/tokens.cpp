#include "review/weakening/tokens.h"

#include <algorithm>

#include "os/text.h"
#include "review/weakening/pattern.h"

namespace mayfly::review::weakening {
namespace {

bool is_digit_at(std::string_view text, size_t at) {
  return at < text.size() && text[at] >= '0' && text[at] <= '9';
}

std::string number_value(std::string_view text) {
  static const Pattern decimal(
      R"(^(-?\d+)(?:\.0*|(\.\d*[1-9])0*)?(?:[uif]\d+|[ui]size|[ulfdn]*)$)");
  const std::string digits = to_lower(replace_all(text, "_", ""));
  const std::optional<Match> match = decimal.find(digits);
  return match ? std::string((*match)[1]).append((*match)[2]) : digits;
}

std::string string_value(std::string_view text) {
  const char quote = text[0];
  const size_t quotes = text.size() >= 6 && text[1] == quote && text[2] == quote ? 3 : 1;
  text.remove_prefix(quotes);
  text.remove_suffix(std::min(quotes, text.size()));
  return replace_all(replace_all(text, "\\\"", "\""), "\\'", "'");
}

size_t word_end(std::string_view text, size_t at, bool is_number) {
  while (at < text.size() &&
         (is_word_byte(text[at]) || (is_number && text[at] == '.' && is_digit_at(text, at + 1)))) {
    ++at;
  }
  return at;
}

size_t symbol_size(std::string_view rest) {
  if (rest.starts_with("===") || rest.starts_with("!==")) return 3;
  const bool is_pair =
      is_one_of(rest.substr(0, 2), "== != <= >= => -> :: && || := += -= *= ?. ?? ..");
  return is_pair && rest.size() > 1 ? 2 : 1;
}

bool ends_with_operand(const std::vector<Token>& tokens) {
  if (tokens.empty()) return false;
  const Token& last = tokens.back();
  return last.kind == TokenKind::symbol ? last.nesting() < 0 : !last.is("return case when in then");
}

}  // namespace

bool Token::is(std::string_view choices) const {
  return !is_literal() && is_one_of(text, choices);
}

int Token::nesting() const {
  if (kind != TokenKind::symbol) return 0;
  if (text[0] == '(' || text[0] == '[' || text[0] == '{') return 1;
  return text[0] == ')' || text[0] == ']' || text[0] == '}' ? -1 : 0;
}

std::vector<Token> tokens_of(const SourceText& source) {
  const std::string_view code = source.code();
  std::vector<Token> tokens;
  auto string = source.strings().begin();
  for (size_t at = 0; at < code.size();) {
    if (static_cast<unsigned char>(code[at]) <= ' ') {
      ++at;
      continue;
    }
    while (string != source.strings().end() && string->begin < at) ++string;
    Token token{.kind = TokenKind::literal, .offset = at, .line = source.line_at(at)};
    size_t end = 0;
    if (string != source.strings().end() && string->begin == at) {
      end = string->end;
      token.text = string_value(string->of(code));
    } else if (is_digit_at(code, at) ||
               (code[at] == '-' && is_digit_at(code, at + 1) && !ends_with_operand(tokens))) {
      end = word_end(code, at + 1, true);
      token.text = number_value(code.substr(at, end - at));
    } else {
      token.kind = is_word_byte(code[at]) ? TokenKind::word : TokenKind::symbol;
      end = token.kind == TokenKind::word ? word_end(code, at, false)
                                          : at + symbol_size(code.substr(at));
      token.text = code.substr(at, end - at);
    }
    tokens.push_back(std::move(token));
    at = end;
  }
  return tokens;
}

Tokens tokens_in(Tokens tokens, Span span) {
  const auto first = std::ranges::lower_bound(tokens, span.begin, {}, &Token::offset);
  return {first, std::ranges::lower_bound(first, tokens.end(), span.end, {}, &Token::offset)};
}

}  // namespace mayfly::review::weakening
