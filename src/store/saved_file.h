// What a checkpoint knows of one file. file_history.h has the stored format.

#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "os/error.h"

namespace mayfly::store {

inline constexpr size_t max_saved_entries = 1'000'000;
inline constexpr int max_saved_depth = 200;

// Where a run of a file's bytes is. What no extent covers is zeros.
struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;
  int64_t checkpoint = 0;
  uint64_t stored_at = 0;

  bool operator==(const Extent&) const = default;
  void fields(auto& visit) { visit(offset, size, checkpoint, stored_at); }
};

struct SavedFile {
  uint32_t mode = 0;     // With the type. A character device is the overlay's mark of a deletion.
  int64_t modified = 0;  // Nanoseconds.
  uint64_t size = 0;
  std::string target;
  std::map<std::string, std::string> attributes;
  std::vector<Extent> extents;

  // While these two and the above stay the same, the file is not read again.
  uint64_t inode = 0;
  int64_t changed = 0;

  bool operator==(const SavedFile&) const = default;
  void fields(auto& visit) {
    visit(mode, modified, size, target, attributes, extents, inode, changed);
  }
};

// By paths from the task's folder.
using SavedFiles = std::map<std::string, SavedFile>;

class SavedContent {
 public:
  // Reads from one checkpoint's file.
  virtual Result<> read(int64_t checkpoint, uint64_t offset, std::span<char> into) const = 0;

 protected:
  ~SavedContent() = default;
};

}  // namespace mayfly::store
