// Turns a tree as git stores it into one with the files that a checkout would hold. A task's own
// git has no filters, so it is given the second.

#pragma once

#include "workspace/git/trees.h"
#include "workspace/missing_content.h"

namespace mayfly::workspace {

struct Smudged {
  Oid stored;
  Oid tree;
  Strings missing;  // LFS files that are still pointers.
  MissingContent missing_content;
};

struct SmudgeRequest {
  const Repository& repository;
  Oid whole_tree;          // With the hidden paths, since attribute files may be among them.
  Oid stored;              // Without them.
  Strings wanted_filters;  // See decoded_filters(). The files of others stay as they are stored.
  const Smudged* earlier = nullptr;  // Of another tree; only what differs is then looked at.
};

Result<Smudged> smudge(const SmudgeRequest& request, Objects& objects, const os::Dir& scratch);

// A note on the missing LFS files, if there are any. `prefix` leads to their repository.
void note_missing_lfs(Smudged& smudged, const std::string& prefix, const Oid& commit);

}  // namespace mayfly::workspace
