// A queue of bytes: appended at the back, consumed from the front.

#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

namespace mayfly::gateway {

// Whoever fills a queue stops once it holds this much, so a slow reader slows its writer down.
constexpr size_t buffer_limit = 64 * 1024;

class ByteQueue {
 public:
  std::string_view view() const { return std::string_view(bytes_).substr(start_); }
  size_t size() const { return bytes_.size() - start_; }
  bool empty() const { return size() == 0; }
  bool full() const { return size() >= buffer_limit; }

  void append(std::string_view more) {
    if (start_ > 0 && start_ >= size()) bytes_.erase(0, std::exchange(start_, 0));
    bytes_.append(more);
  }

  void consume(size_t count) { start_ += count; }
  void clear() { start_ = bytes_.size(); }

  // Moves at most `limit` bytes over from `source`, and says how many.
  size_t take(ByteQueue& source, size_t limit) {
    const size_t count = std::min(limit, source.size());
    if (count > 0 && count == source.size() && empty()) {
      std::swap(*this, source);
    } else {
      append(source.view().substr(0, count));
      source.consume(count);
    }
    return count;
  }

 private:
  std::string bytes_;
  size_t start_ = 0;
};

}  // namespace mayfly::gateway
