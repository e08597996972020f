#include "gateway/needles.h"

#include <algorithm>

#include "gateway/scrubber.h"

namespace mayfly::gateway {
namespace {

constexpr size_t basics_kept = 32;

}  // namespace

void Needles::add_secret(const Secret& secret, const std::string& value) {
  // A local model takes any key, and people give it a word. Scrubbing that word would corrupt
  // replies.
  constexpr size_t min_provider_key_size = 8;
  if (!secret.provider || value.size() >= min_provider_key_size) add_value(secret.env, value);
}

void Needles::add_value(const std::string& variable, const std::string& value) {
  std::deque<Strings>& kept = spellings_[variable];
  if (!kept.empty() && kept.back().front() == value) return;
  if (kept.size() == values_kept) kept.pop_front();
  kept.push_back(spellings_of(value));
}

void Needles::add_basic(const std::string& credentials) {
  if (std::ranges::count(basics_, credentials) > 0) return;
  if (basics_.size() == basics_kept) basics_.pop_front();
  basics_.push_back(credentials);
}

Strings Needles::all() const {
  Strings needles(basics_.begin(), basics_.end());
  for (const auto& [variable, kept] : spellings_) {
    for (const Strings& spellings : kept) {
      needles.insert(needles.end(), spellings.begin(), spellings.end());
    }
  }
  return needles;
}

}  // namespace mayfly::gateway
