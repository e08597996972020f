// Sends and receives the regular files of a transfer directory; see protocol.h.

#pragma once

#include "cluster/protocol.h"
#include "os/dir.h"

namespace mayfly::cluster {

// The plain files that are or lie beneath `names`, in that order. Absent names are passed over.
Result<Strings> list_transfer_files(const os::Dir& folder, const Strings& names);

class Packer {
 public:
  static Result<Packer> open(const os::Dir& folder, const Strings& names);

  // Nothing at the end.
  Result<std::optional<FileChunk>> next();

 private:
  os::Dir folder_;
  Strings paths_;
  size_t next_path_ = 0;
  os::Fd file_;
};

// The chunks are untrusted. They can create only regular files, and only beneath the directory.
class Unpacker {
 public:
  // `folder` is empty.
  Unpacker(os::Dir folder, uint64_t room) : folder_(std::move(folder)), room_(room) {}

  Result<> add(const FileChunk& chunk);
  const os::Dir& folder() const { return folder_; }

 private:
  os::Dir folder_;
  uint64_t room_;
  std::string path_;
  os::Fd file_;
};

}  // namespace mayfly::cluster
