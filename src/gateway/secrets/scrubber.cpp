#include "gateway/secrets/scrubber.h"

#include <algorithm>
#include <cstring>

#include "model/network/match.h"
#include "os/base64.h"

namespace mayfly::gateway {
namespace {

// A shorter run of base64 would be met by chance.
constexpr size_t min_base64_size = 8;

// The digits that depend on `value` alone, when `offset` other bytes stand before it.
std::string base64_core(std::string_view value, size_t offset) {
  const size_t first = (offset * 4 + 2) / 3;
  const size_t end = (offset + value.size()) * 4 / 3;
  if (end < first + min_base64_size) return {};
  return to_base64(std::string(offset, '\0').append(value)).substr(first, end - first);
}

// The size of the longest ending of `text` that is a proper beginning of `pattern`.
size_t overlap(std::string_view text, std::string_view pattern) {
  text.remove_prefix(text.size() - std::min(text.size(), pattern.size() - 1));
  for (size_t at = text.find(pattern[0]); at < text.size(); at = text.find(pattern[0], at + 1)) {
    if (pattern.starts_with(text.substr(at))) return text.size() - at;
  }
  return 0;
}

}  // namespace

Strings spellings_of(std::string_view value) {
  Strings spellings;
  const auto add = [&](std::string spelling) {
    if (!spelling.empty() && std::ranges::count(spellings, spelling) == 0) {
      spellings.push_back(std::move(spelling));
    }
  };
  const std::string in_json = replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\"");
  add(std::string(value));
  add(percent_encoded(value));
  add(percent_encoded(value, "0123456789abcdef"));
  add(replace_all(percent_encoded(value), "%2F", "/"));
  add(in_json);
  add(replace_all(in_json, "/", "\\/"));
  for (size_t offset = 0; offset < 3; ++offset) {
    const std::string core = base64_core(value, offset);
    add(core);
    add(replace_all(replace_all(core, "+", "-"), "/", "_"));
  }
  return spellings;
}

void Scrubber::mask(std::string_view text, std::string& copy) const {
  for (const std::string& pattern : patterns_) {
    for (size_t at = 0; at < text.size(); ++at) {
      const void* found = ::memmem(&text[at], text.size() - at, pattern.data(), pattern.size());
      if (found == nullptr) break;
      at = static_cast<size_t>(static_cast<const char*>(found) - text.data());
      copy.replace(at, pattern.size(), pattern.size(), '*');
    }
  }
}

void Scrubber::pass(std::string_view piece, ByteQueue& output) {
  held_ += piece;
  held_masked_ += piece;
  mask(held_, held_masked_);
  size_t keep = 0;
  for (const std::string& pattern : patterns_) keep = std::max(keep, overlap(held_, pattern));
  const size_t released = held_.size() - keep;
  output.append(std::string_view(held_masked_).substr(0, released));
  held_.erase(0, released);
  held_masked_.erase(0, released);
}

void Scrubber::finish(ByteQueue& output) {
  output.append(held_masked_);
  held_.clear();
  held_masked_.clear();
}

void Scrubber::scrub(std::string& text) const {
  mask(std::string(text), text);
}

}  // namespace mayfly::gateway
