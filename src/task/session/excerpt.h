// The beginning and the end of a stream of any length, in bounded memory.

#pragma once

#include <string>
#include <string_view>

namespace mayfly::task {

class Excerpt {
 public:
  explicit Excerpt(size_t limit) : limit_(limit) {}

  void add(std::string_view bytes);

  uint64_t size() const { return size_; }
  bool is_cut() const { return size_ > limit_; }

  // All of it, or else at most `limit` bytes around a line that says how many are left out.
  std::string text() const;

 private:
  size_t limit_;
  uint64_t size_ = 0;
  std::string head_;
  std::string tail_;
};

}  // namespace mayfly::task
