// What one call to a model used. The four kinds do not overlap, whatever the provider's own do.

#pragma once

#include <cstdint>

namespace mayfly {

struct Tokens {
  uint64_t input = 0;
  uint64_t output = 0;  // Reasoning is among them.
  uint64_t cached = 0;  // Read from the provider's cache.
  uint64_t cache_write = 0;

  // What budget.tokens limits.
  uint64_t counted() const { return input + output + cache_write; }

  bool operator==(const Tokens&) const = default;
  void fields(auto& visit) { visit(input, output, cached, cache_write); }
};

}  // namespace mayfly
