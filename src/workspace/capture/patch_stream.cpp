#include "workspace/capture/patch_stream.h"

#include <optional>
#include <utility>

#include "os/text.h"

namespace mayfly::workspace {

Result<> PatchStream::begin_patch() {
  const std::string header = std::exchange(header_, {});
  const auto [digits, name] = cut(trim(header), ' ');
  const std::optional<uint64_t> size = parse_integer<uint64_t>(digits);
  is_broken_ = !size || name.empty() || ++count_ > max_streamed_patches;
  remaining_ = size.value_or(0);
  return is_broken_ ? Result<>() : on_name_(name);
}

Result<> PatchStream::add(std::string_view bytes) {
  while (!bytes.empty() && !is_broken_) {
    if (remaining_ > 0) {
      const std::string_view content = bytes.substr(0, remaining_);
      TRY(on_content_(content));
      remaining_ -= content.size();
      bytes.remove_prefix(content.size());
      continue;
    }
    const auto [line, rest] = cut(bytes, '\n');
    header_ += line;
    is_broken_ = header_.size() > max_patch_header_size;
    if (!is_broken_ && line.size() < bytes.size()) TRY(begin_patch());
    bytes = rest;
  }
  return {};
}

}  // namespace mayfly::workspace
