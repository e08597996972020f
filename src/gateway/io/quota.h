// The bytes that may still pass in one direction: what is left of budget.download or budget.upload.

#pragma once

#include <optional>

#include "gateway/io/event_loop.h"

namespace mayfly::gateway {

class Quota {
 public:
  // Since the last report.
  struct Use {
    uint64_t bytes = 0;
    bool exceeded = false;

    bool operator==(const Use&) const = default;
    void fields(auto& visit) { visit(bytes, exceeded); }
  };

  void limit_to(std::optional<uint64_t> bytes) { left_ = bytes.value_or(UINT64_MAX); }

  // False if they are too many. They must not pass then, and nothing is left for later ones.
  [[nodiscard]] bool spend(uint64_t bytes) {
    if (bytes == 0) return true;
    const bool fits = bytes <= left_;
    if (use_.bytes == 0 || !fits) reporter.wake();
    use_.bytes += fits ? bytes : left_;
    use_.exceeded |= !fits && !std::exchange(was_exceeded_, true);
    left_ = fits ? left_ - bytes : 0;
    return fits;
  }

  const Use& use() const { return use_; }
  Use take_use() { return std::exchange(use_, {}); }

  Waker reporter;  // Woken when there begins to be something to report.

 private:
  uint64_t left_ = UINT64_MAX;
  Use use_;
  bool was_exceeded_ = false;
};

}  // namespace mayfly::gateway
