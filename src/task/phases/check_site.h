// The files and the dependencies that a check runs on: the base, the task's result, or a mixture of
// the two. All are written from git's objects, and never from the task's own files.

#pragma once

#include "task/phases/check_environment.h"
#include "task/state/task.h"
#include "workspace/git/trees.h"

namespace mayfly::task {

struct CheckSite {
  workspace::Oid tree;  // With submodules as folders.
  Strings layers;       // Over the base.
  CheckEnvironment environment;
};

// Makes each site once.
class CheckSites {
 public:
  explicit CheckSites(Task& task) : task_(task) {}

  // The visible commit `commit` with `edit` made to it, and with what `check` holds out.
  Result<const CheckSite*> get(const CheckSpec& check, const workspace::Oid& commit,
                               workspace::TreeEdit edit = {});

 private:
  Task& task_;
  std::map<std::pair<workspace::Oid, workspace::Oid>, CheckSite> made_;  // By commit and tree.
};

// The base's files that only `check` sees. It is an error if its patterns match none.
Result<workspace::Tree> held_out_files(Task& task, const CheckSpec& check);

}  // namespace mayfly::task
