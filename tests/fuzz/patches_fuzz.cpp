// The limits hold, and the result does not depend on where the stream is cut into pieces.

#include "fuzzing.h"
#include "os/text.h"
#include "workspace/capture/patch_stream.h"

using namespace mayfly;

namespace {

// Names and contents in turn, and last whether the stream was whole.
Strings patches_in(std::string_view bytes, size_t piece_size) {
  Strings found;
  workspace::PatchStream stream(
      [&](std::string_view name) {
        require(!name.empty() && name.size() <= workspace::max_patch_header_size);
        found.insert(found.end(), {std::string(name), ""});
        return Result<>();
      },
      [&](std::string_view content) {
        require(!found.empty());
        found.back() += content;
        return Result<>();
      });
  for (size_t at = 0; at < bytes.size(); at += piece_size)
    require(stream.add(bytes.substr(at, piece_size)).has_value());
  require(found.size() <= 2 * workspace::max_streamed_patches);
  found.emplace_back(stream.is_whole() ? "whole" : "cut");
  return found;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  require(patches_in(text_of(data, size), 3) == patches_in(text_of(data, size), size));
  return 0;
}
