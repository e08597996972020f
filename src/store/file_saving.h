// Between a task's folders and a checkpoint's file. For file_history.cpp alone.

#pragma once

#include "os/dir.h"
#include "store/saved_file.h"

namespace mayfly::store {

class FileSaver {
 public:
  // New content is appended to `file`, which is to be checkpoint `number`.
  FileSaver(const SavedContent& history, const os::Fd& file, int64_t number)
      : history_(history), file_(file), number_(number) {}

  // Reads only the files that may differ from `known`, and stores only the blocks that do.
  Result<SavedFiles> save(const os::Dir& task, const SavedFiles& known);

  // In the last save, and in any.
  bool has_seen_change() const { return changed_; }
  bool has_ever_seen_change() const { return ever_changed_; }

 private:
  Result<> add(const os::Dir& parent, const std::string& name, const std::string& path, int depth);
  Result<> read_entry(const os::Dir& parent, const std::string& name, const std::string& path,
                      int depth);
  Result<> read_content(int source, const SavedFile* before, SavedFile& file);
  Result<Extent> store(uint64_t offset, std::string_view block, const SavedFile* before);

  const SavedContent& history_;
  const os::Fd& file_;
  int64_t number_;
  uint64_t written_ = 0;
  bool changed_ = false;
  bool ever_changed_ = false;

  const SavedFiles* known_ = nullptr;
  SavedFiles found_;
  std::map<uint64_t, const SavedFile*> linked_;  // By inode.
  int64_t began_ = 0;
  std::string block_;
  std::string old_block_;
};

// `task` has none of them yet.
Result<> write_saved_files(const SavedContent& history, const SavedFiles& files,
                           const os::Dir& task);

}  // namespace mayfly::store
