// Hashes the state of a running task's work: two scans give the same fingerprint if the files have
// the same contents. Files that equal the base's, .git and ignored files are not part of the work.
//
// The layer is hostile and changes under the walk. Nothing is written, no link is followed, only
// plain files are read, and each look is bounded. A file is read again only if its status changed.

#pragma once

#include <map>
#include <optional>
#include <string>

#include "model/glob.h"
#include "model/units.h"
#include "os/clock.h"
#include "workspace/git/objects.h"

namespace mayfly::workspace {

struct Fingerprint {
  std::optional<std::string> work;  // Nothing if there is too much of it to look over.
  Strings paths;                    // Those that differ from the base, without the artifacts.
  std::string ignored;              // Differs after a write to the ignored files nearest the top.
};

class Fingerprinter {
 public:
  // For one look.
  struct Limits {
    size_t entries = 20'000;
    size_t ignored_entries = 2'000;
    uint64_t bytes = 32 * mebibyte;  // Files beyond this are known by their status.
    Duration time = std::chrono::seconds(1);
  };

  Fingerprinter(Objects& objects, os::HashKind hash, Oid base_tree, std::string_view user_excludes,
                Limits limits);

  // Both are named by their paths beneath `folder`, and may be absent.
  Result<Fingerprint> compute(const os::Dir& folder, const std::string& upper,
                              const std::string& artifacts);

  uint64_t bytes_read() const { return bytes_read_; }

 private:
  class Walk;

  // By a file's status, the name of its content.
  using Contents = std::map<std::string, std::string>;

  Objects& objects_;
  os::HashKind hash_;
  Oid base_tree_;
  Globs user_excludes_;
  Limits limits_;
  Contents contents_;
  std::map<Oid, Globs> base_ignores_;
  uint64_t bytes_read_ = 0;
};

}  // namespace mayfly::workspace
