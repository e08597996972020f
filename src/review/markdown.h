// Writes Markdown in which quoted text stays text.
//
// Such text goes into code spans, and those into no table. A backslash would stop Markdown itself,
// but forges find mentions, issue numbers and emoji in the rendered text, outside code alone.

#pragma once

#include <string>
#include <vector>

#include "os/text.h"

namespace mayfly::review {

// A path of the user's machine, and what to show in its place.
struct PrivatePath {
  std::string path;
  std::string shown;
};

class Markdown {
 public:
  explicit Markdown(std::vector<PrivatePath> hidden);

  // A code span on one line, of about `limit` bytes at most, with no secret or private path.
  std::string quote(std::string_view text, size_t limit = 200) const;

  // These take Markdown.
  void heading(std::string_view title);
  void paragraph(std::string_view text);

  // As many items as fit in `room` bytes, and then the number of the rest.
  void list(const Strings& items, size_t room);

  const std::string& text() const { return text_; }

 private:
  std::string without_private_paths(std::string_view text) const;

  std::vector<PrivatePath> hidden_;  // Longest first.
  std::string text_;
};

}  // namespace mayfly::review
