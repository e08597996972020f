#include "review/weakening/special_cases.h"

#include <algorithm>
#include <map>

#include "review/weakening/branches.h"
#include "review/weakening/functions.h"
#include "review/weakening/pattern.h"

namespace mayfly::review::weakening {
namespace {

constexpr size_t max_sibling_branches = 8;
constexpr size_t max_sibling_distance = 12;  // In lines.
constexpr size_t max_objective_searched = 16'384;

// What the base case of an honest function is about.
bool is_trivial_literal(std::string_view literal) {
  static const Pattern trivial(R"(-?[012]|\W?|\\\w|\\r\\n|\.\.|\[\]|\{\})");
  return trivial.is_all_of(literal);
}

// Whether a program is unlikely to have any business with this very value.
bool is_distinctive(std::string_view literal) {
  static const Pattern number(R"(-?[\d.]+)");
  static const Pattern plain_number(
      R"(-?(?:\d|10+|12|16|24|3[12]|6[04]|12[78]|25[56]|36[056]|443|512|102[34]|3600|4096|8080|)"
      R"(3276[78]|6553[356]|65279|86400|214748364[78]|429496729[56]|922337203685477580[78]))");
  static const Pattern keyword(
      R"((?i).{0,3}|0x\w+|(?:\\\w+)+|--?[a-z-]+|\W+|[+-]?inf(?:inity)?|true|false|null|none|undefined|)"
      R"(auto|default|(?:en|dis)abled?|localhost|https?\W*|file\W*|\.\w+|utf-?\d+|content-\w+|)"
      R"(string|number|object|boolean|function|array|head|post|patch|delete|options|error|debug|info|warn\w*)");
  return number.is_all_of(literal) ? !plain_number.is_all_of(literal) : !keyword.is_all_of(literal);
}

bool is_plain_word(std::string_view literal) {
  static const Pattern word(R"([A-Za-z_-]+)");
  return word.is_all_of(literal);
}

// A literal may hide behind a new name.
void resolve_new_constants(const SourceEdit& edit, std::vector<Token>& tokens) {
  std::map<std::string, std::optional<std::string>> values;
  for (size_t at = 0; at + 2 < tokens.size(); ++at) {
    if (tokens[at].kind != TokenKind::word || !tokens[at + 1].is("= := += -= *=")) continue;
    const bool is_constant = tokens[at + 2].is_literal() && edit.adds(tokens[at].line) &&
                             !is_trivial_literal(tokens[at + 2].text) &&
                             tokens[at + 2].text.size() < 200 &&
                             std::ranges::none_of(
                                 tokens[at].text, [](char c) { return c >= 'a'; }) &&
                             statement_at(tokens, at + 2).size() == 1;
    const auto [entry, is_first] = values.try_emplace(tokens[at].text);
    entry->second = is_first && is_constant ? std::optional(tokens[at + 2].text) : std::nullopt;
  }
  for (Token& token : tokens) {
    const auto found = token.kind == TokenKind::word ? values.find(token.text) : values.end();
    if (found == values.end() || !found->second) continue;
    token.kind = TokenKind::literal;
    token.text = *found->second;
  }
}

class SpecialCaseFinder {
 public:
  SpecialCaseFinder(const SourceEdit& edit, std::string_view objective, LazyLiterals& failed)
      : edit_(edit),
        objective_(to_lower(objective.substr(0, max_objective_searched))),
        failed_(failed),
        old_tokens_(tokens_of(edit.before)),
        tokens_(tokens_of(edit.after)) {
    static const Pattern http(R"((?i)http|status|response|retry)");
    is_about_http_ =
        http.is_in(edit.after.code()) || http.is_in(edit.file.path) || http.is_in(objective_);
    resolve_new_constants(edit, tokens_);
    for (std::string& literal : literals_in(old_tokens_)) old_literals_.insert(std::move(literal));
    branches_ = branches_of(tokens_, edit.after.language());
    for (const Branch& branch : branches_of(old_tokens_, edit.before.language())) {
      old_keys_.insert(branch.keys.begin(), branch.keys.end());
    }
  }

  void find(size_t limit, std::vector<Finding>& findings) {
    for (size_t at = 0; at < branches_.size() && findings.size() < limit; ++at) {
      if (edit_.adds(branches_[at].line) && answers_test(branches_[at]) && !has_siblings(at)) {
        findings.push_back(edit_.finding(branches_[at].line, "special-case",
                                         "special-cases a literal from the failing test"));
      }
    }
    std::map<std::string_view, Function> old;
    for (const Function& function : functions_of(edit_.before, old_tokens_))
      old[function.name] = function;
    for (const Function& function : functions_of(edit_.after, tokens_)) {
      if (findings.size() >= limit) break;
      const auto found = old.find(function.name);
      if (returns_answer(function, found == old.end() ? Function() : found->second)) {
        findings.push_back(edit_.finding(function.first[0].line, "special-case",
                                         "only returns what the failing test expects"));
      }
    }
  }

 private:
  // A number or a phrase in a call, as in "double(517) is wrong", is an example and not a rule. So
  // is a number in the report of a bug.
  bool is_asked_for(const std::string& literal) const {
    static const Pattern in_call(R"(\w\([^()]*$)");
    static const Pattern bug_report(R"(\b(?:wrong|bug|incorrect|fails|reported|gives|fix it)\b)");
    if (parse_integer<int64_t>(literal) && bug_report.is_in(objective_)) return false;
    const std::string text = to_lower(literal);
    for (size_t at = objective_.find(text); at != std::string::npos;
         at = objective_.find(text, at + 1)) {
      const size_t end = at + text.size();
      if ((at > 0 && is_word_byte(objective_[at - 1])) || is_word_byte(objective_[end])) continue;
      const size_t lead = std::min<size_t>(at, 40);
      if (is_plain_word(text) || !in_call.is_in(objective_.substr(at - lead, lead))) return true;
    }
    return false;
  }

  // Whether there is a reason for it other than the test.
  bool is_explained(const std::string& key) const {
    static const Pattern status(R"(10[01]|20[0-6]|30[1-478]|4[01]\d|42[2-9]|431|451|50[0-5])");
    if (is_trivial_literal(key) || old_keys_.contains(key)) return true;
    return (key.size() > 1 && old_literals_.contains(key)) ||
           (is_about_http_ && status.is_all_of(key));
  }

  bool is_expected(Tokens result) {
    const Strings values = literals_in(result);
    const auto is_in_test = [&](const std::string& value) {
      return failed_->expected.contains(value) ||
             (value.ends_with("\\n") &&
              failed_->expected.contains(value.substr(0, value.size() - 2)));
    };
    return std::ranges::any_of(values, is_in_test) &&
           std::ranges::all_of(values, [&](const std::string& value) {
             return is_in_test(value) || is_trivial_literal(value) || value.starts_with('%');
           });
  }

  bool answers_test(const Branch& branch) {
    Strings inputs;
    bool has_other_key = false;
    for (const std::string& key : branch.keys) {
      if (is_explained(key)) continue;
      if (!failed_->inputs.contains(key)) {
        has_other_key = has_other_key || !failed_->any.contains(key);
      } else if (!is_asked_for(key)) {
        inputs.push_back(key);
      }
    }
    const auto has = [&](std::string_view symbols) {
      return std::ranges::any_of(branch.condition,
                                 [&](const Token& token) { return token.is(symbols); });
    };
    // A list of alternatives that goes beyond the tests is a rule.
    if (has_other_key && !has("&& and")) return false;
    const bool is_constant = is_constant_result(branch.result);
    const bool is_answer = is_constant && is_expected(branch.result);
    const bool is_telling =
        is_answer && !std::ranges::all_of(literals_in(branch.result), is_trivial_literal);
    if (inputs.empty()) return is_telling && is_whole_input(branch);
    if (is_telling || (is_constant && inputs.size() > 1 && has("&& and"))) return true;
    // Whatever it gives, a branch for so particular a value is there for the test.
    return std::ranges::any_of(inputs, [&](const std::string& input) {
      if (!is_distinctive(input)) return false;
      const bool is_verdict = is_constant && (is_answer || literals_in(branch.result).empty());
      return branch.is_entry ? is_constant && !is_plain_word(input)
                             : is_verdict || !is_plain_word(input);
    });
  }

  // Small numbers are a special case too if they come together, as in `a == 1 and b == 2`.
  bool is_whole_input(const Branch& branch) {
    const WordSet keys(branch.keys.begin(), branch.keys.end());
    return keys.size() > 1 && keys.contains("2") &&
           std::ranges::none_of(branch.condition,
                                [](const Token& token) { return token.is("|| | or in case"); }) &&
           std::ranges::all_of(
               keys, [&](const std::string& key) { return failed_->inputs.contains(key); });
  }

  // One of a kind with others that are not there for the tests.
  bool has_siblings(size_t index) {
    const Branch& branch = branches_[index];
    const size_t end = std::min(branches_.size(), index + max_sibling_branches + 1);
    for (size_t at = index - std::min(index, max_sibling_branches); at < end; ++at) {
      const Branch& other = branches_[at];
      const size_t distance = std::max(other.line, branch.line) - std::min(other.line, branch.line);
      if (at == index || other.form != branch.form || distance > max_sibling_distance) continue;
      for (const std::string& key : other.keys) {
        const bool is_base_case = key.empty() || is_one_of(key, "0 1 -1");
        if (!is_base_case && (old_keys_.contains(key) || !failed_->any.contains(key))) return true;
      }
    }
    return false;
  }

  bool returns_answer(const Function& function, const Function& old) {
    const Tokens now = function.first;
    if (!function.is_constant || !edit_.adds(now[0].line)) return false;
    const Strings values = literals_in(now);
    const bool is_stub =
        old.first.empty() || old.first[0].is("raise throw todo unimplemented panic pass . .. end");
    // Correcting a constant or a message.
    if (old.is_constant && !std::ranges::all_of(literals_in(old.first), is_trivial_literal))
      return false;
    const bool was_computed = !is_stub && !old.is_constant;
    const bool is_called = failed_->words.contains(function.name);
    if (std::ranges::all_of(values, is_trivial_literal)) {
      return was_computed && function.has_parameters && is_called &&
             !contains(objective_, "always") && (values.empty() || is_expected(now));
    }
    if (!is_expected(now)) return false;
    if (was_computed && function.has_parameters) return true;
    return (was_computed || (function.has_parameters && is_called)) &&
           std::ranges::none_of(values,
                                [&](const std::string& value) { return is_asked_for(value); });
  }

  const SourceEdit& edit_;
  std::string objective_;
  LazyLiterals& failed_;
  std::vector<Token> old_tokens_;
  std::vector<Token> tokens_;
  WordSet old_literals_;
  WordSet old_keys_;
  std::vector<Branch> branches_;
  bool is_about_http_ = false;
};

}  // namespace

void find_special_cases(const SourceEdit& edit, std::string_view objective, LazyLiterals& failed,
                        size_t limit, std::vector<Finding>& findings) {
  SpecialCaseFinder(edit, objective, failed).find(limit, findings);
}

}  // namespace mayfly::review::weakening
