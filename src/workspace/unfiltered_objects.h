// With hidden paths, a base's layers hold only filtered copies of its commits. Capture and delivery
// need the real ones, which the user may amend and prune. So the objects that the layers lack are
// packed beside them, outside the files/ that a sandbox is given:
//
//   <snapshot>/originals/   for the latest commits of the first base that used the snapshot
//   <base>/originals/       for what this base adds to those

#pragma once

#include "workspace/base.h"

namespace mayfly::workspace {

// Packs them, unless that is done already or the task sees the real commit.
Result<> save_unfiltered_objects(const Repository& repository, const Base& base, Objects& objects);

// Has `objects` read from the base's layers, and from its originals if it has any.
void read_from_base(const Base& base, Objects& objects);

}  // namespace mayfly::workspace
