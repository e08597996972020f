// What a task wrote that its commit does not hold. It stays where it is in the task's folder, which
// costs less than removing it, until the retention ends. No gate has seen it, so the record has
// only its names.

#pragma once

#include <string>
#include <vector>

#include "model/record/task_record.h"
#include "os/dir.h"
#include "workspace/capture/capture.h"

namespace mayfly::task {

// Nested repositories, other worktrees, ignored files, and files in the home. `root` is the
// repository's. The cost does not grow with the size of an ignored directory.
std::vector<Undelivered> list_undelivered(const os::Dir& folder, const std::string& root,
                                          const workspace::Capture& capture);

// For the record, of `path` in the task's folder: with secrets masked and the name's length
// limited.
Undelivered undelivered_at(const os::Dir& folder, UndeliveredKind kind, std::string_view name,
                           const std::string& path);

// The working folders of an accepted or unchanged task that hold nothing undelivered.
Strings disposable_folders(const os::Dir& folder, const TaskRecord& record);

// In a pod: copies each entry of record.undelivered that is small enough, under its number.
void pack_undelivered(const os::Dir& folder, const TaskRecord& record, const os::Dir& to);

// Takes those copies from `returned` in the task's folder. `listed` is the pod's, and hostile.
Result<std::vector<Undelivered>> take_undelivered(const os::Dir& folder,
                                                  const std::string& returned,
                                                  const std::vector<Undelivered>& listed);

}  // namespace mayfly::task
