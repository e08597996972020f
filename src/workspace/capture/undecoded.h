// What a task wrote at a path whose git filter did not decode the files for it.
//
// The task saw those files as git stores them. Encoding what it made from them would encode twice,
// and passing on anything else as it is would store plain text.

#pragma once

#include <set>
#include <string>

#include "workspace/base.h"
#include "workspace/filters.h"

namespace mayfly::workspace {

// The files of one filter in a base.
class StoredForms {
 public:
  enum class Origin {
    copy,     // One of those files, unchanged.
    derived,  // Part of one, or an earlier version: neither stored form nor plain text for sure.
    own,      // Plain text of the task's.
  };

  static Result<StoredForms> read(const Base& base, const std::string& filter, Filters& filters,
                                  Objects& objects);

  Result<Origin> origin_of(const Repository& repository, const Base& base, const std::string& path,
                           const Oid& blob, Objects& objects) const;

 private:
  std::set<Oid> blobs_;
  std::set<std::string, std::less<>> line_starts_;
};

}  // namespace mayfly::workspace
