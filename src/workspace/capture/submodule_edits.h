// A task's files are scanned with each submodule as a folder like any other. A commit cannot hold
// what changed in one, so this takes it out again, to be reported.

#pragma once

#include "workspace/base.h"
#include "workspace/scan.h"

namespace mayfly::workspace {

struct SubmoduleEdits {
  Oid rest;    // The tree for the commit: each submodule that is left is at the base's commit.
  Oid edited;  // The base's visible tree with the edits in submodules alone; empty without any.
  std::vector<Finding> findings;
};

// `files` is the tree that `scan` led to.
Result<SubmoduleEdits> separate_submodules(const Base& base, const Oid& files, const Scan& scan,
                                           const os::Dir& upper, Objects& objects);

}  // namespace mayfly::workspace
