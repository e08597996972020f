// The work as text, for the rules that read it.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/record/task_record.h"
#include "model/units.h"

namespace mayfly::review {

inline constexpr uint64_t max_diffed_file_size = 2 * mebibyte;

// A side is empty if the file is absent there, is binary or is over max_diffed_file_size.
struct FileEdit {
  std::string path;
  ChangeKind status = ChangeKind::modified;
  std::string before;
  std::string after;
};

struct WorkDiff {
  std::vector<FileEdit> edits;  // Sorted by path.

  // A text file of the base. Nothing if there is none.
  std::function<std::optional<std::string>(const std::string& path)> read_base;

  // Every file of the base. It walks the tree, so it is for when a rule has something to look for.
  std::function<Strings()> list_base;
};

}  // namespace mayfly::review
