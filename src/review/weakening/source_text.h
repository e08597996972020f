// A source file, with its comments, strings and blocks told apart. It is no parser: one scan serves
// every language, and blocks go by indentation.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mayfly::review::weakening {

// `c` includes C++, `javascript` TypeScript, and `java` the languages that look like it.
enum class Language { other, python, javascript, rust, go, c, java, ruby, shell };

Language language_of(std::string_view path);

// "a/b.test.js" gives "b".
std::string_view file_stem(std::string_view path);

struct Span {
  size_t begin = 0;
  size_t end = 0;

  std::string_view of(std::string_view text) const { return text.substr(begin, end - begin); }
};

// Lines count from 0. The three texts have the same length, so an offset holds for all of them.
class SourceText {
 public:
  SourceText(std::string_view path, std::string_view text);

  Language language() const { return language_; }
  std::string_view raw() const { return raw_; }
  std::string_view code() const { return code_; }    // Comments and docstrings are blank.
  std::string_view shape() const { return shape_; }  // So is what stands between quotes.
  const std::vector<Span>& strings() const { return strings_; }  // With their quotes.
  const std::vector<Span>& docstrings() const { return docstrings_; }

  size_t line_count() const { return starts_.size(); }
  size_t line_at(size_t offset) const;
  Span line(size_t index) const;                   // Without its line feed.
  std::string_view code_line(size_t index) const;  // Trimmed.

  // The line that opens the block which this one is in.
  std::optional<size_t> parent(size_t index) const { return parents_[index]; }

  // The last line of the block that this one opens, or itself.
  size_t block_end(size_t index) const { return block_ends_[index]; }

  // Makes a part count as a comment.
  void hide(Span span);

 private:
  void scan();
  void find_blocks();

  Language language_;
  std::string_view raw_;
  std::string code_;
  std::string shape_;
  std::vector<Span> strings_;
  std::vector<Span> docstrings_;
  std::vector<size_t> starts_;
  std::vector<std::optional<size_t>> parents_;
  std::vector<size_t> block_ends_;
};

inline bool is_word_byte(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

}  // namespace mayfly::review::weakening
