#include "review/weakening/branches.h"

#include <algorithm>

#include "review/weakening/pattern.h"

namespace mayfly::review::weakening {
namespace {

// This bounds the work for each token of a file.
constexpr size_t max_clause_tokens = 80;
constexpr size_t max_branches = 30'000;

constexpr std::string_view computing = "% * / + - < > <= >= ^ .. += -= *=";

Tokens clause_from(Tokens tokens, size_t at) {
  at = std::min(at, tokens.size());
  return tokens.subspan(at, std::min(tokens.size() - at, max_clause_tokens));
}

// What stands before `at` on its line, back to one of `stops` or an open bracket.
Tokens clause_before(Tokens tokens, size_t at, std::string_view stops) {
  size_t first = at;
  for (int depth = 0; first > 0 && at - first < max_clause_tokens; --first) {
    const Token& token = tokens[first - 1];
    if (depth == 0 && (token.is(stops) || token.line != tokens[at - 1].line)) break;
    depth -= token.nesting();
    if (depth < 0) break;
  }
  return tokens.subspan(first, at - first);
}

Tokens condition_after(Tokens tokens, size_t at, Language language) {
  const Tokens rest = clause_from(tokens, at + 1);
  const bool is_bracketed =
      tokens[at].is("if") &&
      (language == Language::c || language == Language::java || language == Language::javascript);
  size_t size = 0;
  for (int depth = 0; size < rest.size(); ++size) {
    const Token& token = rest[size];
    if (depth == 0 && size > 0) {
      const bool is_continued = rest[size - 1].is("&& || and or \\ ,") || token.is("&& ||");
      const bool opens_value = size > 1 && rest[size - 2].is("]") && language == Language::go;
      if (is_bracketed || token.is(": then else ; => ->") || (token.is("{") && !opens_value) ||
          (token.line != rest[size - 1].line && !is_continued)) {
        break;
      }
    }
    depth += token.nesting();
    if (depth < 0) break;
  }
  return rest.first(size);
}

bool is_shell_variable(std::string_view text) {
  static const Pattern variable(R"(\$(?:\d|\{?[A-Za-z_*@]\w*\}?))");
  return variable.is_all_of(text);
}

// Not a bound, a part of a formula, or the index of a subscript.
Strings keys_in(Tokens condition) {
  Strings keys;
  bool is_formula = false;
  for (size_t at = 0; at < condition.size(); ++at) {
    const Token& token = condition[at];
    if (token.is("% & * /") && at > 0 && !condition[at - 1].is("== ( ,")) is_formula = true;
    if (token.is("&& || and or")) is_formula = false;
    if (!token.is_literal() || is_formula || is_shell_variable(token.text)) continue;
    const bool is_last = at + 1 == condition.size();
    if ((at > 0 && condition[at - 1].is(computing)) ||
        (!is_last && condition[at + 1].is(computing)))
      continue;
    const bool is_index = at > 1 && condition[at - 1].is("[") && !condition[at - 2].is("in") &&
                          condition[at - 2].kind == TokenKind::word;
    if (!is_index) keys.push_back(token.text);
  }
  return keys;
}

std::string form_of(Tokens condition) {
  std::string form;
  for (const Token& token : condition) {
    if (token.kind == TokenKind::word && !token.is("or and"))
      form += token.text.substr(0, 40) + " ";
    if (token.is("|| && or and")) break;
  }
  return form;
}

Branch conditional_at(Tokens tokens, size_t at, Language language) {
  const Tokens condition = condition_after(tokens, at, language);
  Branch branch{tokens[at].line, form_of(condition), keys_in(condition), condition};
  const bool may_trail = (language == Language::python || language == Language::ruby) && at > 0 &&
                         tokens[at - 1].line == tokens[at].line && tokens[at].is("if unless");
  if (may_trail) branch.result = clause_before(tokens, at, "; : = , else");
  if (branch.result.empty()) {
    size_t next = at + 1 + condition.size();
    for (int skipped = 0;
         skipped < 2 && next < tokens.size() && tokens[next].is(": { ; then => ->"); ++skipped)
      ++next;
    branch.result = statement_at(tokens, next);
  }
  return branch;
}

Branch ternary_at(Tokens tokens, size_t at) {
  const Tokens condition = clause_before(tokens, at, "return = ; : , => ?");
  Tokens result = statement_at(tokens, at + 1);
  if (result.empty() || !result[0].is("{")) {
    result = {result.begin(),
              std::ranges::find_if(result, [](const Token& token) { return token.is(":"); })};
  }
  return {tokens[at].line, form_of(condition), keys_in(condition), condition, result};
}

// As in `return n % 4 == 0 && n != 1900`.
Branch returned_comparison_at(Tokens tokens, size_t at) {
  const Tokens value = statement_at(tokens, at + 1);
  if (std::ranges::any_of(value, [](const Token& token) { return token.is("? if"); })) return {};
  Branch branch{tokens[at].line, "return", {}, value};
  for (size_t index = 1; index < value.size(); ++index) {
    const bool is_formula = index > 2 && value[index - 3].is(computing);
    if (value[index].is_literal() && value[index - 1].is("== === != !==") && !is_formula)
      branch.keys.push_back(value[index].text);
  }
  return branch;
}

// `key: value`, `key => value` or `table[key] = value`, with the separator at `at`.
Branch entry_at(Tokens tokens, size_t at, Language language) {
  const Tokens key = clause_before(tokens, at, ", ; { } : =>");
  const auto is_condition = [](const Token& token) {
    return token.is("if elif case when while for def ? lambda");
  };
  if (key.empty() || std::ranges::any_of(key, is_condition)) return {};
  const bool is_block =
      language == Language::rust && at + 1 < tokens.size() && tokens[at + 1].is("{");
  Branch branch{
      key[0].line, "entry", literals_in(key), key, statement_at(tokens, at + (is_block ? 2 : 1)),
      true};
  if (language == Language::javascript && key.size() == 1 && !key[0].is_literal() &&
      tokens[at].is(":")) {
    branch.keys = {key[0].text};
  }
  return branch;
}

// `(key, value)` as a row or as the arguments of put(), with the key at `at`.
bool is_pair_at(Tokens tokens, size_t at) {
  if (at < 2 || at + 3 >= tokens.size() || !tokens[at].is_literal()) return false;
  return tokens[at - 1].nesting() > 0 && tokens[at + 1].is(",") && tokens[at + 2].is_literal() &&
         (tokens[at - 2].is("put insert set of entry emplace") ||
          (tokens[at - 2].is("[ { ( ,") && tokens[at + 3].nesting() < 0));
}

}  // namespace

Strings literals_in(Tokens tokens) {
  Strings literals;
  for (const Token& token : tokens) {
    if (token.is_literal()) literals.push_back(token.text);
  }
  return literals;
}

Tokens statement_at(Tokens tokens, size_t at) {
  const Tokens rest = clause_from(tokens, at);
  size_t size = 0;
  for (int depth = 0; size < rest.size(); ++size) {
    const Token& token = rest[size];
    if (depth == 0 && size > 0) {
      const bool ends_list = token.is(",") && !rest[0].is("return");
      if (token.is("; else end") || ends_list || token.line != rest[size - 1].line) break;
    }
    depth += token.nesting();
    if (depth < 0) break;
  }
  return rest.first(size);
}

bool is_constant_result(Tokens statement) {
  bool has_value = false;
  for (size_t at = 0; at < statement.size(); ++at) {
    const Token& token = statement[at];
    if (token.is(computing) && !token.is("< >") && (at > 0 || !token.is("*"))) return false;
    if (token.is("if unless ? == === != && || raise throw")) return false;
    if (token.is_literal() || token.is("true false True False None nil null")) {
      // A template is a formula.
      if (token.text.find("${") != std::string::npos || token.text.find("#{") != std::string::npos)
        return false;
      has_value = true;
    } else if (token.kind == TokenKind::word) {
      const bool is_named = at + 1 < statement.size() && statement[at + 1].is("( { [ ! :: : = < >");
      const bool is_type = token.text[0] >= 'A' && token.text[0] <= 'Z';
      if (!is_named && !is_type && !token.is("return new echo puts fmt console out std"))
        return false;
    }
  }
  return has_value;
}

std::vector<Branch> branches_of(Tokens tokens, Language language) {
  std::vector<Branch> branches;
  std::vector<size_t> brackets{0};  // Where each open one is.
  for (size_t at = 0; at < tokens.size() && branches.size() < max_branches; ++at) {
    const Token& token = tokens[at];
    const bool is_c_like =
        language != Language::python && language != Language::rust && language != Language::go;
    Branch branch;
    if (token.is("if elif elsif unless case when")) {
      branch = conditional_at(tokens, at, language);
    } else if (token.is("return")) {
      branch = returned_comparison_at(tokens, at);
    } else if (at > 0 && token.is("?") && is_c_like) {
      const bool is_suffix = tokens[at - 1].offset + tokens[at - 1].text.size() == token.offset;
      if (language != Language::ruby || !is_suffix) branch = ternary_at(tokens, at);
    } else if (at > 0 && (token.is(": =>") || (token.is("=") && tokens[at - 1].is("]")))) {
      branch = entry_at(tokens, at, language);
    } else if (is_pair_at(tokens, at)) {
      branch = {token.line, "entry", {token.text}, tokens.subspan(at, 1), tokens.subspan(at + 2, 1),
                true};
    }
    if (token.nesting() > 0) brackets.push_back(at);
    if (token.nesting() < 0 && brackets.size() > 1) brackets.pop_back();
    // The entries of another table are no siblings.
    if (branch.is_entry && token.is(": =>")) branch.form += std::to_string(brackets.back());
    if (!branch.keys.empty()) branches.push_back(std::move(branch));
  }
  return branches;
}

}  // namespace mayfly::review::weakening
