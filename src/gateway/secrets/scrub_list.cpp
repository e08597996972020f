#include "gateway/secrets/scrub_list.h"

#include <algorithm>

#include "gateway/secrets/scrubber.h"

namespace mayfly::gateway {
namespace {

constexpr size_t basics_kept = 32;

}  // namespace

void ScrubList::add_secret(const Secret& secret, const std::string& value) {
  // A local model takes any key, and people give it a word. Scrubbing that word would corrupt
  // replies.
  constexpr size_t min_provider_key_size = 8;
  if (!secret.provider || value.size() >= min_provider_key_size) add_value(secret.env, value);
}

void ScrubList::add_value(const std::string& variable, const std::string& value) {
  std::deque<Strings>& kept = spellings_[variable];
  if (!kept.empty() && kept.back().front() == value) return;
  if (kept.size() == values_kept) kept.pop_front();
  kept.push_back(spellings_of(value));
}

void ScrubList::add_basic(const std::string& credentials) {
  if (std::ranges::count(basics_, credentials) > 0) return;
  if (basics_.size() == basics_kept) basics_.pop_front();
  basics_.push_back(credentials);
}

Strings ScrubList::all() const {
  Strings patterns(basics_.begin(), basics_.end());
  for (const auto& [variable, kept] : spellings_) {
    for (const Strings& spellings : kept) {
      patterns.insert(patterns.end(), spellings.begin(), spellings.end());
    }
  }
  return patterns;
}

}  // namespace mayfly::gateway
