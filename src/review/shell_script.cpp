#include "review/shell_script.h"

#include <algorithm>
#include <cctype>

#include "model/names.h"
#include "os/path.h"

namespace mayfly::review {
namespace {

constexpr int max_shell_depth = 32;

// The longest first.
constexpr auto shell_operators = name_list("&>>", "&&", "||", "|&", "<<", ">>", ">&", "<&", "&>",
                                           ">|", "<>", "|", "&", ";", "\n", "(", ")", "<", ">");
constexpr auto compound_openers = name_list("{", "if", "for", "while", "until");
constexpr auto compound_closers = name_list("}", "fi", "done");
constexpr auto compound_joiners = name_list("then", "else", "elif", "do");

struct ShellToken {
  std::string_view symbol;  // An operator. Empty for a word.
  ShellWord word;
};

class ShellLexer {
 public:
  explicit ShellLexer(std::string_view script) : script_(script) {}

  std::optional<std::vector<ShellToken>> tokens() {
    std::vector<ShellToken> tokens;
    for (skip_blanks(); at_ < script_.size(); skip_blanks()) {
      ShellToken& token = tokens.emplace_back(ShellToken{.word = {.begin = at_}});
      const size_t after_digits = script_.find_first_not_of("0123456789", at_);
      if (after_digits != std::string_view::npos && is_any_of(script_[after_digits], "<>"))
        at_ = after_digits;
      token.symbol = operator_here();
      at_ += token.symbol.size();
      if (token.symbol.empty() && !read_word(token.word)) return std::nullopt;
      token.word.end = at_;
    }
    return tokens;
  }

 private:
  static bool is_any_of(char c, std::string_view set) {
    return set.find(c) != std::string_view::npos;
  }

  bool is_at(std::string_view text) const { return script_.substr(at_).starts_with(text); }

  std::string_view operator_here() const {
    const auto* found =
        std::ranges::find_if(shell_operators, [&](std::string_view one) { return is_at(one); });
    return found == shell_operators.end() ? std::string_view() : *found;
  }

  void skip_blanks() {
    while (is_at(" ") || is_at("\t") || is_at("\\\n")) at_ += is_at("\\") ? 2U : 1U;
    if (is_at("#")) at_ = std::min(script_.find('\n', at_), script_.size());
  }

  bool read_word(ShellWord& word) {
    while (at_ < script_.size() && !is_at(" ") && !is_at("\t") && operator_here().empty()) {
      if (!read_part(word, 0, false)) return false;
    }
    return true;
  }

  bool read_until(char closer, ShellWord& word, int depth) {
    while (at_ < script_.size() && script_[at_] != closer) {
      if (!read_part(word, depth + 1, closer == '"')) return false;
    }
    return at_++ < script_.size();
  }

  // One character, or one quotation or expansion.
  bool read_part(ShellWord& word, int depth, bool is_quoted) {
    if (depth > max_shell_depth) return false;
    const char c = script_[at_++];
    if (c == '\\' && at_ < script_.size()) {
      if (is_quoted && !is_any_of(script_[at_], "$`\"\\\n")) word.text += c;
      if (script_[at_++] != '\n') word.text += script_[at_ - 1];
      return true;
    }
    if (c == '\'' && !is_quoted) {
      const size_t end = script_.find('\'', at_);
      word.text += script_.substr(at_, end - at_);
      at_ = end + 1;
      return end != std::string_view::npos;
    }
    if (c == '"') return read_until('"', word, depth);
    word.text += c;
    word.is_literal &= c != '$' && c != '`';
    if (c == '`') return read_until('`', word, depth);
    if (c == '(' && !is_quoted) return read_until(')', word, depth);
    if (c != '$' || !(is_at("(") || is_at("{"))) return true;
    return read_until(script_[at_++] == '(' ? ')' : '}', word, depth);
  }

  std::string_view script_;
  size_t at_ = 0;
};

class ShellParser {
 public:
  explicit ShellParser(std::vector<ShellToken> tokens) : tokens_(std::move(tokens)) {}

  std::optional<std::vector<ShellPipeline>> pipelines() {
    if (!read_list(0) || !is_at_end()) return std::nullopt;
    return std::move(pipelines_);
  }

 private:
  bool is_at_end() const { return at_ == tokens_.size(); }
  bool is_at(std::string_view symbol) const {
    return !is_at_end() && tokens_[at_].symbol == symbol;
  }
  bool is_at_keyword(const auto& keywords) const {
    if (!is_at("")) return false;
    const ShellWord& word = tokens_[at_].word;
    return word.end - word.begin == word.text.size() && std::ranges::count(keywords, word.text) > 0;
  }
  bool take(std::string_view symbol) {
    const bool is_there = is_at(symbol);
    at_ += is_there ? 1 : 0;
    return is_there;
  }

  bool read_list(int depth) {
    for (;;) {
      while (is_at("\n") || is_at_keyword(compound_joiners)) ++at_;
      if (is_at_end() || is_at(")") || is_at_keyword(compound_closers)) return true;
      if (depth > max_shell_depth || !read_pipeline(depth)) return false;
    }
  }

  bool read_pipeline(int depth) {
    ShellPipeline pipeline{.is_nested = depth > 0, .separator = ";"};
    for (; is_at_keyword(name_list("!")); ++at_) pipeline.is_negated = true;
    do {
      while (is_at("\n")) ++at_;
      if (is_at_end() || !read_command(pipeline.commands.emplace_back(), depth)) return false;
    } while (take("|") || take("|&"));
    for (const char* separator : {"&&", "||", "&", ";"}) {
      if (!take(separator)) continue;
      pipeline.separator = separator;
      break;
    }
    pipelines_.push_back(std::move(pipeline));
    return true;
  }

  bool read_command(ShellCommand& command, int depth) {
    const size_t first = at_;
    if (is_at_keyword(name_list("case", "function"))) return false;
    command.is_compound = is_at("(") || is_at_keyword(compound_openers);
    if (command.is_compound) {
      ++at_;
      if (!read_list(depth + 1) || is_at_end()) return false;
      ++at_;
    }
    for (; !is_at_end(); ++at_) {
      const ShellToken& token = tokens_[at_];
      if (token.symbol.find_first_of("<>") != std::string_view::npos) {
        ++at_;
        if (token.symbol == "<<" || !is_at("")) return false;
        if (token.symbol.ends_with('>')) command.outputs.push_back(tokens_[at_].word.text);
      } else if (!token.symbol.empty() || command.is_compound) {
        break;
      } else if (!command.words.empty() || !is_assignment(token.word.text)) {
        command.words.push_back(token.word);
      } else {
        command.assignments.push_back(token.word);
      }
    }
    if (at_ == first || is_at("(")) return false;
    command.begin = tokens_[first].word.begin;
    command.end = tokens_[at_ - 1].word.end;
    return true;
  }

  static bool is_assignment(std::string_view word) {
    const std::string_view name = cut(word, '=').first;
    return name.size() < word.size() &&
           std::ranges::all_of(
               name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
  }

  std::vector<ShellToken> tokens_;
  size_t at_ = 0;
  std::vector<ShellPipeline> pipelines_;
};

}  // namespace

std::string_view ShellCommand::program() const {
  return words.empty() ? "" : os::name_of(words.front().text);
}

std::optional<std::vector<ShellPipeline>> parse_shell(std::string_view script) {
  std::optional<std::vector<ShellToken>> tokens = ShellLexer(script).tokens();
  return tokens ? ShellParser(std::move(*tokens)).pipelines() : std::nullopt;
}

}  // namespace mayfly::review
