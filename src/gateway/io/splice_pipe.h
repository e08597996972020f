// A pipe through which splice(2) moves bulk data from one socket to another, without a copy.

#pragma once

#include <memory>

#include "gateway/io/quota.h"
#include "gateway/io/socket.h"

namespace mayfly::gateway {

class SplicePipe {
 public:
  // Null if too many are open; the caller then copies. `open_count` is the number in use.
  static std::shared_ptr<SplicePipe> open(size_t& open_count, Quota& quota);

  SplicePipe(size_t& open_count, Quota& quota) : share_(open_count), quota_(quota) {}

  // Each returns the bytes moved. Neither socket has TLS, and their own queues are empty. Beyond
  // the quota, `from` is taken to have broken.
  size_t fill(Socket& from, uint64_t limit);
  size_t drain(Socket& to);

  bool empty() const { return held_ == 0; }
  uint64_t total() const { return total_; }

 private:
  ResourceShare share_;
  Quota& quota_;
  os::FdPair pipe_;
  size_t held_ = 0;
  uint64_t total_ = 0;
  Waker filler_;
  Waker drainer_;
};

}  // namespace mayfly::gateway
