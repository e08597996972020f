// The commit of the user's uncommitted changes that workspace.dirty starts a task from. It is
// delivered beneath the task's work, so it has to pass the gates before a task sees it.

#pragma once

#include <optional>
#include <string_view>

#include "model/spec/spec.h"
#include "os/tree.h"
#include "task/admission/host.h"
#include "workspace/base.h"
#include "workspace/base_cache.h"

namespace mayfly::task {

class UncommittedChanges {
 public:
  // Refuses if a gate finds something. Nothing of the changes is then kept.
  static Result<UncommittedChanges> inspect(const Host& host, const Spec& spec,
                                            const workspace::Repository& repository,
                                            const workspace::BaseCache& cache);

  // HEAD, if there are no changes.
  const workspace::Oid& commit() const { return commit_; }
  const Strings& paths() const { return paths_; }

  // Moves the commit's objects into a task's folder.
  Result<> give_to(const os::Dir& task) const;

 private:
  explicit UncommittedChanges(os::TemporaryDir folder) : folder_(std::move(folder)) {}

  os::TemporaryDir folder_;
  workspace::Oid commit_;
  Strings paths_;
};

// For a task that is about to be created, so that a finding refuses the command and leaves no task.
// Nothing without workspace.dirty, and after any other failure: provisioning tries again, and that
// failure is then the task's verdict.
Result<std::optional<UncommittedChanges>> admit_uncommitted(const Host& host, const Spec& spec,
                                                            const workspace::Repository& repository,
                                                            const os::Dir& store);

}  // namespace mayfly::task
