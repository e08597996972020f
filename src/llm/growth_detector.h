// Notices that a set, of files changed or of tools used, has spread far beyond its early size.
// That is no loop and stops nothing, but it is how a task that has lost its way looks.

#pragma once

#include <cstddef>
#include <optional>

namespace mayfly::llm {

class GrowthDetector {
 public:
  // The early size is that after this many calls with anything in the set.
  static constexpr int early_calls = 5;
  static constexpr size_t factor = 3;

  explicit GrowthDetector(size_t min_increase) : min_increase_(min_increase) {}

  // Once for each model call. Returns the early size, and only the first time that it is outgrown.
  std::optional<size_t> observe(size_t size) {
    if (size == 0 || told_) return {};
    if (calls_ < early_calls) {
      ++calls_;
      early_ = size;
    }
    told_ = size >= early_ * factor && size >= early_ + min_increase_;
    return told_ ? std::optional(early_) : std::nullopt;
  }

 private:
  size_t min_increase_;
  size_t early_ = 0;
  int calls_ = 0;
  bool told_ = false;
};

}  // namespace mayfly::llm
