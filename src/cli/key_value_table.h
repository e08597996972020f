// Text in two columns: a label, and lines beside it.

#pragma once

#include <string>
#include <string_view>

#include "cli/output.h"
#include "model/record/task_record.h"

namespace mayfly::cli {

class KeyValueTable {
 public:
  explicit KeyValueTable(const Palette& colours) : colours_(colours) {}

  // A label is shown once for a run of lines. `line` must be printable already.
  void add(std::string_view label, std::string_view line);

  // Adds each item, made printable, or `otherwise` if there is none.
  void add_all(std::string_view label, const Strings& items, std::string_view otherwise = {});

  const std::string& text() const { return text_; }

 private:
  const Palette& colours_;
  std::string text_;
  std::string last_label_;
};

Tone tone_of(State state);
Tone tone_of(Status status);

}  // namespace mayfly::cli
