// Splits a stream of named patches, which a git inside a sandbox wrote and so is hostile. Each is
// "SIZE NAME", a line feed, and SIZE bytes.

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "os/error.h"

namespace mayfly::workspace {

inline constexpr size_t max_streamed_patches = 100;
inline constexpr size_t max_patch_header_size = 4096;

class PatchStream {
 public:
  using Handler = std::function<Result<>(std::string_view)>;

  PatchStream(Handler on_name, Handler on_content)
      : on_name_(std::move(on_name)), on_content_(std::move(on_content)) {}

  // Fails only if a handler does. All after a malformed header, or one patch too many, is dropped.
  Result<> add(std::string_view bytes);

  // Nothing was dropped, and the last patch has ended.
  bool is_whole() const { return !is_broken_ && header_.empty() && remaining_ == 0; }

 private:
  Result<> begin_patch();

  Handler on_name_;
  Handler on_content_;
  std::string header_;
  uint64_t remaining_ = 0;
  size_t count_ = 0;
  bool is_broken_ = false;
};

}  // namespace mayfly::workspace
