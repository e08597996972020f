#include "review/masking.h"

#include <algorithm>

namespace mayfly::review {
namespace {

SecretFinder::Visitor overwriting(std::string_view text, std::string& copy) {
  return [text, &copy](const SecretMatch& secret_match) {
    for (const std::string_view part : secret_match.parts) {
      std::ranges::transform(part, copy.begin() + (part.data() - text.data()),
                             [](char c) { return c == '\n' || c == '\r' ? c : '*'; });
    }
  };
}

}  // namespace

std::string masked(std::string_view text) {
  static const SecretFinder formats_alone;
  return masked(text, formats_alone);
}

std::string masked(std::string_view text, const SecretFinder& finder) {
  std::string copy(text);
  finder.scan(text, overwriting(text, copy));
  return copy;
}

std::string Masker::pass(std::string_view piece, const SecretFinder& finder) {
  recent_ += piece;
  masked_ += piece;
  const SecretFinder::ScanProgress pause =
      finder.scan_so_far(recent_, resume_, overwriting(recent_, masked_));
  const size_t settled = std::max(released_, pause.settled);
  std::string ready = masked_.substr(released_, settled - released_);

  const size_t spent = pause.resume - std::min(pause.resume, SecretFinder::context);
  recent_.erase(0, spent);
  masked_.erase(0, spent);
  released_ = settled - spent;
  resume_ = pause.resume - spent;
  return ready;
}

std::string Masker::finish(const SecretFinder& finder) {
  if (released_ < recent_.size()) finder.scan(recent_, overwriting(recent_, masked_));
  std::string rest = masked_.substr(released_);
  *this = {};
  return rest;
}

}  // namespace mayfly::review
